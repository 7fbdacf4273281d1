// SPDX-License-Identifier: GPL-2.0
/* The ST helpers for maps that have a proxy. Any address that is not such a map's fails. */
#include <linux/wrongpath_ring.h>
#include <net/xdp_sock.h>

#include "linux_helpers.h"
#include "maps.h"
#include "st.h"

static u64 map_at(const void *address, u64 types)
{
	const struct beebox_proxy *proxy = beebox_proxy_at(address, types);

	return proxy ? (unsigned long)proxy->map : 0;
}

/* One that is this key's, or that no key in the map has. */
static boxptr claim_entry(const struct beebox_proxy *proxy, u32 key)
{
	struct boxed_entry *entries = unbox(proxy->box->base, proxy->area);
	u64 count = boxed_entry_count(proxy->map), at = key % count, tries;

	for (tries = 0; tries < count; tries++, at = (at + 1) % count) {
		u64 owner = READ_ONCE(entries[at].owner);
		u32 other = owner - 1;

		if (owner == key + 1ULL)
			break;
		if (owner && proxy->map->ops->map_lookup_elem(proxy->map, &other))
			continue;
		if (try_cmpxchg(&entries[at].owner, &owner, key + 1ULL) || owner == key + 1ULL)
			break;
	}
	return proxy->area + at * sizeof(*entries) + offsetof(struct boxed_entry, value);
}

/* Programs can only read what they find, so a copy will do. */
u64 beebox_st_lookup(const void *map, u32 *boxed_key)
{
	const struct beebox_proxy *proxy = beebox_proxy_at(map, LOOKUP_MAPS);
	u32 key = READ_ONCE(*boxed_key);
	const void *found = proxy ? proxy->map->ops->map_lookup_elem(proxy->map, &key) : NULL;
	const struct xdp_sock *socket = found;
	boxptr value;
	u64 copy = 0;

	if (!found)
		return 0;
	value = claim_entry(proxy, key);
	if (proxy->map->map_type == BPF_MAP_TYPE_XSKMAP)
		copy = socket->queue_id;
	else
		memcpy(&copy, found, min_t(size_t, proxy->map->value_size, sizeof(copy)));
	WRITE_ONCE(*(u64 *)unbox(proxy->box->base, value), copy);
	/* That is the one field of a socket that they see. */
	if (proxy->map->map_type == BPF_MAP_TYPE_XSKMAP)
		value -= offsetof(struct xdp_sock, queue_id);
	return value;
}

u64 beebox_st_redirect_map(const void *map, u64 key, u64 flags)
{
	u64 real = map_at(map, REDIRECT_MAPS);

	return real ? bpf_xdp_redirect_map(real, key, flags, 0, 0) : XDP_ABORTED;
}

u64 beebox_st_skb_event_output(u64 skb, const void *map, u64 flags, u64 data, u64 bytes)
{
	u64 real = map_at(map, MAP_TYPE(PERF_EVENT_ARRAY));

	return real ? bpf_skb_event_output(skb, real, flags, data, (u32)bytes) : -EINVAL;
}

u64 beebox_st_xdp_event_output(u64 xdp, const void *map, u64 flags, u64 data, u64 bytes)
{
	u64 real = map_at(map, MAP_TYPE(PERF_EVENT_ARRAY));

	return real ? bpf_xdp_event_output(xdp, real, flags, data, (u32)bytes) : -EINVAL;
}

u64 beebox_st_ringbuf_reserve(const void *map, u64 bytes, u64 flags)
{
	const struct beebox_proxy *proxy = beebox_proxy_at(map, MAP_TYPE(RINGBUF));
	u64 record = proxy ? bpf_ringbuf_reserve((unsigned long)proxy->map, bytes, flags, 0, 0) : 0;

	return record ? proxy->area + ((void *)record - bpf_ringbuf_data(proxy->map)) : 0;
}

/* Linux would find the ring by the record's header, but that lies in the box. */
static u64 commit(const void *record, u64 flags, bool discard)
{
	const struct beebox_proxy *proxy = beebox_proxy_at(record, MAP_TYPE(RINGBUF));
	u32 header_at;

	if (!proxy)
		return 0;
	header_at = (unsigned long)record - proxy->area - BPF_RINGBUF_HDR_SZ;
	header_at = round_down(header_at, BPF_RINGBUF_HDR_SZ) & (proxy->map->max_entries - 1);
	bpf_ringbuf_commit_to(proxy->map,
			      bpf_ringbuf_data(proxy->map) + header_at + BPF_RINGBUF_HDR_SZ, flags,
			      discard);
	return 0;
}

u64 beebox_st_ringbuf_submit(const void *record, u64 flags)
{
	return commit(record, flags, false);
}

u64 beebox_st_ringbuf_discard(const void *record, u64 flags)
{
	return commit(record, flags, true);
}

u64 beebox_st_ringbuf_output(const void *map, const void *data, u64 bytes, u64 flags)
{
	u64 real = map_at(map, MAP_TYPE(RINGBUF));
	void *record;

	if (!real || flags & ~(BPF_RB_NO_WAKEUP | BPF_RB_FORCE_WAKEUP))
		return -EINVAL;
	record = (void *)bpf_ringbuf_reserve(real, bytes, 0, 0, 0);
	if (!record)
		return -EAGAIN;
	memcpy(record, data, bytes);
	bpf_ringbuf_commit_to((struct bpf_map *)real, record, flags, false);
	return 0;
}

u64 beebox_st_ringbuf_query(const void *map, u64 flags)
{
	u64 real = map_at(map, MAP_TYPE(RINGBUF));

	return real ? bpf_ringbuf_query(real, flags, 0, 0, 0) : 0;
}
