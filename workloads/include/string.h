/* BPF has no C library. The compiler writes these out in place, for a constant length. */
#ifndef WRONGPATH_STRING_H
#define WRONGPATH_STRING_H

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset

#endif
