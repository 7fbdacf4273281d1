/* A caller for each routine, for BPF and for the host. Each returns the bytes of its output. */
#ifndef WRONGPATH_CALLERS_H
#define WRONGPATH_CALLERS_H

#include "linux.h"

enum { BUFFER_BYTES = 1024 };

struct job {
	u64 bytes;		/* of the input; every caller may take it to fit */
	u8 key[48];
	u8 input[BUFFER_BYTES];
	u8 output[BUFFER_BYTES];
};

#define FOR_EACH_ROUTINE(each)								\
	each(polynomial) each(crc_ccitt) each(libarc4) each(prime_numbers) each(ghash)	\
	each(sha3) each(xxhash) each(libchacha) each(libsha256) each(des)

/* The input is the polynomial, down to its term of degree 0, and the key its argument. */
static u32 call_polynomial(struct job *job)
{
	AT(u64, job->output) = polynomial_calc((struct polynomial *)job->input, AT(u64, job->key));
	return sizeof(u64);
}

static u32 call_crc_ccitt(struct job *job)
{
	AT(u16, job->output) = crc_ccitt(0, job->input, job->bytes);
	return sizeof(u16);
}

static u32 call_libarc4(struct job *job)
{
	static struct arc4_ctx state;

	arc4_setkey(&state, job->key, 16);
	arc4_crypt(&state, job->output, job->input, job->bytes);
	return job->bytes;
}

/* The next prime after each 16-bit number. Every run starts with the module's first sieve. */
static u32 call_prime_numbers(struct job *job)
{
	size_t count = job->bytes / sizeof(u16);

	heap_words_taken = 0;
	primes = &small_primes;
	for (size_t i = 0; i < count; i++)
		AT(u16, job->output + 2 * i) = next_prime_number(AT(u16, job->input + 2 * i));
	return count * sizeof(u16);
}

static u32 call_ghash(struct job *job)
{
	struct ghash_ctx table = { NULL };
	struct ghash_desc_ctx state;
	struct crypto_shash algorithm = { GHASH_DIGEST_SIZE, &table };
	struct shash_desc hash = { &algorithm, &state };

	heap_words_taken = 0;
	if (ghash_setkey(&algorithm, job->key, GHASH_BLOCK_SIZE))
		return 0;
	ghash_init(&hash);
	ghash_update(&hash, job->input, job->bytes);
	ghash_final(&hash, job->output);
	return GHASH_DIGEST_SIZE;
}

static u32 call_sha3(struct job *job)
{
	static struct sha3_state state;
	struct crypto_shash algorithm = { SHA3_256_DIGEST_SIZE, NULL };
	struct shash_desc hash = { &algorithm, &state };

	crypto_sha3_init(&hash);
	crypto_sha3_update(&hash, job->input, job->bytes);
	crypto_sha3_final(&hash, job->output);
	return SHA3_256_DIGEST_SIZE;
}

static u32 call_xxhash(struct job *job)
{
	AT(u64, job->output) = xxh64(job->input, job->bytes, AT(u64, job->key));
	return sizeof(u64);
}

/* The counter and the nonce follow the key. */
static u32 call_libchacha(struct job *job)
{
	u32 state[CHACHA_STATE_WORDS];

	chacha_init(state, (u32 *)job->key, job->key + CHACHA_KEY_SIZE);
	chacha20_crypt(state, job->output, job->input, job->bytes);
	return job->bytes;
}

static u32 call_libsha256(struct job *job)
{
	sha256(job->input, job->bytes, job->output);
	return SHA256_DIGEST_SIZE;
}

/* Each whole block by itself. */
static u32 call_des(struct job *job)
{
	size_t blocks = job->bytes / DES_BLOCK_SIZE;
	static struct des_ctx keys;

	if (des_expand_key(&keys, job->key, DES_KEY_SIZE))
		return 0;
	for (size_t i = 0; i < blocks; i++)
		des_encrypt(&keys, job->output + i * DES_BLOCK_SIZE, job->input + i * DES_BLOCK_SIZE);
	return blocks * DES_BLOCK_SIZE;
}

#endif
