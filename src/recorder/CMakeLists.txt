# libeverycall: the hooks that compilers call, and the functions of <everycall.h>.
