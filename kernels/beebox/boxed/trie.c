// SPDX-License-Identifier: GPL-2.0
/* Linux's tries. */
#include "boxed.h"

#include <linux/bpf_local_storage.h>
#include <linux/btf.h>
#include <linux/vmalloc.h>
#include <net/ipv6.h>

#include "plan.h"

struct lpm_trie;
struct lpm_trie_node;

static struct boxed_pool **pool_of(const struct lpm_trie *trie);

/* Nodes come from the pool. Each function that takes or frees one has the trie at hand. */
#undef bpf_map_kmalloc_node
#undef kfree_rcu
#define bpf_map_kmalloc_node(...)	pool_take(*pool_of(trie))
#define kfree_rcu(node, ...)		kfree(node)
#define kfree(object) \
	({ if (__same_type(object, struct lpm_trie_node *)) pool_give(*pool_of(trie), object); })

/* Only the bpf() call walks a trie, and it has left room for that. */
#undef kmalloc_array
#define kmalloc_array(...)		((void *)plan() + TRIE_WALK_AT)

/* So that boxed.h has its say. */
#undef spin_lock_init
#undef spin_lock_irqsave
#define spin_lock_init(lock)			raw_spin_lock_init(&(lock)->rlock)
#define spin_lock_irqsave(lock, flags)		raw_spin_lock_irqsave(&(lock)->rlock, flags)
#define spin_unlock_irqrestore(lock, flags)	raw_spin_unlock_irqrestore(&(lock)->rlock, flags)

#include "../../../../lpm_trie.c"

/* It lies behind the trie, in the room that trie_root_bytes() asks for. */
static struct boxed_pool **pool_of(const struct lpm_trie *trie)
{
	return (struct boxed_pool **)(trie + 1);
}

u64 trie_root_bytes(void)
{
	return SMP_CACHE_BYTES + sizeof(struct lpm_trie) + sizeof(struct boxed_pool *);
}

u64 trie_node_bytes(u32 key_bytes, u32 value_bytes)
{
	return sizeof(struct lpm_trie_node) + key_bytes - sizeof(struct bpf_lpm_trie_key_u8) +
	       value_bytes;
}

struct bpf_map *trie_alloc_with_pool(union bpf_attr *attr)
{
	struct bpf_map *map = trie_alloc(attr);

	if (!IS_ERR(map))
		*pool_of(container_of(map, struct lpm_trie, map)) = plan()->pools;
	return map;
}
