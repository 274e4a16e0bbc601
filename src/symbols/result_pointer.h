// Whether a function takes the address of its result as a hidden first argument.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

// False if the unit does not describe a function at the address.
bool result_pointer_comes_first(Dwarf_Die *unit, Dwarf_Addr address);
