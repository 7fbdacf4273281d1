/* Stands in for the kernel's headers, as far as the routines need them. Little-endian, one thread. */
#ifndef WRONGPATH_KERNEL_H
#define WRONGPATH_KERNEL_H

#include <linux/errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8, uint8_t;
typedef __u16 u16;
typedef __u32 u32, uint32_t;
typedef __u64 u64;
typedef __s64 s64;
typedef unsigned long uint64_t;

#define CONFIG_64BIT 1
#define BITS_PER_LONG 64
#define ULONG_MAX (~0UL)
#define IS_ENABLED(option) 0

/* There is no module, and nothing to report to. */
#define __init
#define __exit
#define THIS_MODULE NULL
#define EXPORT_SYMBOL(...)
#define EXPORT_SYMBOL_GPL(...)
#define MODULE_ALIAS_CRYPTO(...)
#define MODULE_AUTHOR(...)
#define MODULE_DESCRIPTION(...)
#define MODULE_LICENSE(...)
#define module_exit(...)
#define module_init(...)
#define module_param_named(...)
#define subsys_initcall(...)
#define BUG_ON(...)
#define WARN_ON_ONCE(...)
#define bitmap_print_to_pagebuf(...) (void)0
#define pr_err(...)
#define pr_info(...)

#define __aligned(bytes) __attribute__((aligned(bytes)))
#define BUILD_BUG_ON(condition) _Static_assert(!(condition), #condition)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define roundup(value, step) (((value) + (step) - 1) / (step) * (step))
#define round_up roundup
#define PTR_ALIGN(pointer, step) ((void *)roundup((unsigned long)(pointer), step))
#define mult_frac(value, above, below) \
	((value) / (below) * (above) + (value) % (below) * (above) / (below))

#define cpu_to_be64 __builtin_bswap64
#define be64_to_cpu __builtin_bswap64
#define cpu_to_le64(value) (value)
#define le64_to_cpu(value) (value)

/* Both ISAs take any alignment. */
#define AT(type, address) (*(type __attribute__((may_alias)) *)(address))
#define get_unaligned_le32(address) AT(const u32, address)
#define get_unaligned_le64(address) AT(const u64, address)
#define get_unaligned_be32(address) __builtin_bswap32(AT(const u32, address))
#define put_unaligned_le32(value, address) (AT(u32, address) = (value))
#define put_unaligned_le64(value, address) (AT(u64, address) = (value))
#define put_unaligned_be32(value, address) (AT(u32, address) = __builtin_bswap32(value))

static inline u32 rol32(u32 value, int bits) { return value << bits | value >> (32 - bits); }
static inline u32 ror32(u32 value, int bits) { return rol32(value, 32 - bits); }
static inline u64 rol64(u64 value, int bits) { return value << bits | value >> (64 - bits); }
static inline s64 sign_extend64(u64 value, int top) { return (s64)(value << (63 - top)) >> (63 - top); }

/* BPF has no C library. The stores are volatile, or the compiler would turn these loops into calls. */
#define memcpy copy_bytes
#define memset fill_bytes
#define memzero_explicit(to, bytes) fill_bytes(to, 0, bytes)
#define crypto_xor(to, with, bytes) crypto_xor_cpy(to, to, with, bytes)

static inline void copy_bytes(void *to, const void *from, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((volatile u8 *)to)[i] = ((const u8 *)from)[i];
}

static inline void fill_bytes(void *to, u8 value, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((volatile u8 *)to)[i] = value;
}

static inline void crypto_xor_cpy(u8 *to, const u8 *one, const u8 *other, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		to[i] = one[i] ^ other[i];
}

#define BIT(number) (1UL << (number))
#define bitmap_size(bits) (roundup(bits, 64) / 8)
#define bitmap_fill(to, bits) fill_bytes(to, 0xff, bitmap_size(bits))
#define bitmap_copy(to, from, bits) copy_bytes(to, from, bitmap_size(bits))
#define test_bit(number, words) ((words)[(number) / 64] >> (number) % 64 & 1)
#define __clear_bit(number, words) ((words)[(number) / 64] &= ~BIT((number) % 64))

static inline unsigned long find_next_bit(const unsigned long *words, unsigned long end,
					  unsigned long number)
{
	while (number < end && !test_bit(number, words))
		number++;
	return min(number, end);
}

static inline unsigned long __fls(unsigned long word)
{
	unsigned long number = 0;

	while (word >>= 1)
		number++;
	return number;
}

struct rcu_head { };
#define __rcu
#define DEFINE_MUTEX(name) char name
#define mutex_lock(...)
#define mutex_unlock(...)
#define rcu_read_lock()
#define rcu_read_unlock()
#define rcu_dereference(pointer) (pointer)
#define rcu_dereference_protected(pointer, ...) (pointer)
#define rcu_assign_pointer(pointer, value) ((pointer) = (value))
/* libbpf relocates no pointer in data, so the caller sets it. */
#define RCU_INITIALIZER(value) NULL

/* The heap only grows, until the next run empties it. */
#define PAGE_SIZE 4096
#define kmalloc(bytes, flags) take_memory(bytes)
#define kzalloc(bytes, flags) take_zeroed_memory(bytes)
#define kfree(...) (void)0
#define kfree_rcu(...) (void)0
#define kfree_sensitive(...) (void)0

static u64 heap[1024];
static size_t heap_words_taken;

static inline void *take_memory(size_t bytes)
{
	size_t first = heap_words_taken, words = roundup(bytes, 8) / 8;

	if (first > ARRAY_SIZE(heap) || words > ARRAY_SIZE(heap) - first)
		return NULL;
	heap_words_taken += words;
	return heap + first;
}

static inline void *take_zeroed_memory(size_t bytes)
{
	void *memory = take_memory(bytes);

	if (memory)
		fill_bytes(memory, 0, bytes);
	return memory;
}

/* The crypto API, for callers that go straight to an algorithm's functions. */
#define crypto_tfm crypto_shash
struct crypto_shash {
	unsigned int digest_bytes;
	void *context;
};

struct shash_desc {
	struct crypto_shash *tfm;
	void *context;
};

struct shash_alg {
	size_t digestsize, descsize;
	void *init, *update, *final, *setkey;
	struct {
		size_t cra_priority, cra_blocksize, cra_ctxsize;
		const void *cra_name, *cra_driver_name, *cra_module, *cra_exit;
	} base;
};

#define shash_desc_ctx(desc) ((desc)->context)
#define crypto_shash_ctx(tfm) ((tfm)->context)
#define crypto_tfm_ctx crypto_shash_ctx
#define crypto_shash_digestsize(tfm) ((tfm)->digest_bytes)
#define crypto_register_shash(...) -ENOSYS
#define crypto_register_shashes(...) -ENOSYS
#define crypto_unregister_shash(...)
#define crypto_unregister_shashes(...)
#define des3_ede_verify_key(...) -ENOSYS

#endif
