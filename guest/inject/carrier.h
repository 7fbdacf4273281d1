/* A carrier: a harmless program, to which the kernel adds one wild access. */
#ifndef WRONGPATH_CARRIER_H
#define WRONGPATH_CARRIER_H

#include <linux/bpf.h>
#include <linux/wrongpath_inject.h>
#include <stdbool.h>

enum hook { FILTER, TC, XDP, KPROBE, TRACEPOINT, HOOKS };

/* The legitimate pointer that the access starts from. */
enum pointer {
	STACK_POINTER,
	CONTEXT_POINTER,
	ARRAY_POINTER,
	/* From here on the carrier has a map of its own. */
	HASH_POINTER,
	PERCPU_HASH_POINTER,
	UNPREALLOCATED_HASH_POINTER,
	TRIE_POINTER,
	INNER_ARRAY_POINTER,
	INNER_HASH_POINTER,
	RING_POINTER,
	/* The last, since only some programs have one. */
	PACKET_POINTER,
	POINTERS
};

struct carrier {
	enum hook hook;
	enum pointer pointer;
	bool tail_called, is_refused;
	struct wrongpath_fault fault;
	int fd;		/* -1 until it is loaded */
	int entry_fd;	/* the program to run: this one, or the one that tail-calls it */
};

static inline bool has_own_map(enum pointer pointer)
{
	return pointer >= HASH_POINTER && pointer <= RING_POINTER;
}

/* maps.c */

/* The array map that holds every carrier's orders. */
int create_orders(void);
/* A map with one entry under a key of zeros, or an empty ring. */
int create_own_map(enum pointer pointer);
/* A table with one slot. */
int create_table(void);
/* Under a key of zeros. Negative, with errno, if it fails. */
int set_entry(int map_fd, const void *value);

/* assemble.c */

struct program {
	struct bpf_insn instructions[48];
	unsigned int length;
};

/* Returns the index of the load that is to carry the fault. */
unsigned int assemble_carrier(struct program *program, const struct carrier *carrier, int orders_fd,
			      int map_fd);
void assemble_caller(struct program *program, int table_fd);

/* load.c */

/* False if the kernel refuses it. The first refusal of each kind goes into the open array. */
bool load_carrier(struct carrier *carrier, int orders_fd);
void unload_carrier(struct carrier *carrier);

#endif
