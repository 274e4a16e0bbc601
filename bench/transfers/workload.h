// What all these programs use.
#pragma once

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define SCALE (argc > 1 ? atof(argv[1]) : 1.0)
