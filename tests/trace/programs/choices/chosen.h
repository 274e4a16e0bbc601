#include <everycall.h>
#define CHOSEN EVERYCALL_INSTRUMENT
