/* Taken from the Linux source when it is built, and compiled as it is. It is under GPL-2.0. */
#include "perf_event_stackmap.c"
