/* Taken from the Linux source when it is built, without the #include lines. It is under GPL-2.0. */
#ifndef WRONGPATH_LINUX_H
#define WRONGPATH_LINUX_H

#include "kernel.h"

#ifdef __bpf__
/* The verifier checks a global function for any arguments, and a static one for those it gets. */
#pragma clang attribute push(__attribute__((internal_linkage)), apply_to = function)
#pragma clang diagnostic ignored "-Wunused"
#pragma clang diagnostic ignored "-Wundefined-internal"
/* Before -mcpu=v4 BPF has no signed division. No input is negative, and none overflows. */
#define long u64
#endif
#include "polynomial.h"
#include "polynomial.c"
#undef long

#include "crc-ccitt.h"
#include "crc-ccitt.c"

#include "arc4.h"
#include "arc4.c"

#include "int_sqrt.c"
#include "prime_numbers.c"

#include "b128ops.h"
#include "gf128mul.h"
#include "gf128mul.c"
#include "ghash.h"
#include "ghash-generic.c"

#include "sha3.h"
#include "sha3_generic.c"

#include "xxhash.h"
#include "xxhash.c"

#include "chacha.h"
#include "chacha.c"
#include "libchacha.c"

#include "sha2.h"
#include "sha256_base.h"
#include "sha256.c"

#include "des.h"
#include "des.c"

#ifdef __bpf__
#pragma clang attribute pop
#endif

#endif
