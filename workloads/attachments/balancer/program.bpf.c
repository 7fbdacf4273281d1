#include "workload.h"

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <stddef.h>

#include <bpf/bpf_endian.h>

#define FRAGMENT_BITS 0x3fff

struct end {
	__be32 address;
	__be16 port;
	__u16 zero;
};

struct flow {
	struct end client;
	__u32 protocol;
};

struct route {
	struct end service, backend;
	__u64 packets, bytes;
};

struct pool {
	__u32 first, count;
};

#define TABLE(name, map_type, key_type, value_type, entries)	\
	struct {						\
		__uint(type, map_type);				\
		__uint(max_entries, entries);			\
		__type(key, key_type);				\
		__type(value, value_type);			\
	} name SEC(".maps")

TABLE(services, BPF_MAP_TYPE_HASH, struct end, struct pool, 16);
TABLE(backends, BPF_MAP_TYPE_ARRAY, __u32, struct end, 16);
TABLE(flows, BPF_MAP_TYPE_LRU_HASH, struct flow, struct route, 4096);

struct packet {
	struct end source, destination;
	__u32 protocol, ports_offset;
};

static __always_inline int parse(struct __sk_buff *skb, struct packet *packet)
{
	void *data = (void *)(long)skb->data, *end = (void *)(long)skb->data_end;
	struct iphdr *ip = data + ETH_HLEN;
	__be16 *ports;

	if (skb->protocol != bpf_htons(ETH_P_IP) || (void *)(ip + 1) > end ||
	    ip->frag_off & bpf_htons(FRAGMENT_BITS) ||
	    (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP))
		return 0;
	ports = (void *)ip + ip->ihl * 4;
	if ((void *)(ports + 2) > end)
		return 0;
	*packet = (struct packet){
		{ ip->saddr, ports[0] }, { ip->daddr, ports[1] }, ip->protocol, ETH_HLEN + ip->ihl * 4,
	};
	return 1;
}

static __always_inline struct route *open_route(const struct flow *flow, const struct end *service,
						const struct pool *pool)
{
	__u32 hash = (flow->client.address ^ flow->client.port) * 0x9e3779b1;
	__u32 index = pool->first + (hash >> 16) % pool->count;
	struct end *backend = bpf_map_lookup_elem(&backends, &index);
	struct route route = { *service };

	if (!backend)
		return NULL;
	route.backend = *backend;
	bpf_map_update_elem(&flows, flow, &route, BPF_ANY);
	return bpf_map_lookup_elem(&flows, flow);
}

/* @side is 0 for the source, and 1 for the destination. */
static __always_inline int rewrite(struct __sk_buff *skb, const struct packet *packet, int side,
				   struct end old, struct end new)
{
	int is_udp = packet->protocol == IPPROTO_UDP, flags = is_udp ? BPF_F_MARK_MANGLED_0 : 0;
	__u32 check = packet->ports_offset +
		      (is_udp ? offsetof(struct udphdr, check) : offsetof(struct tcphdr, check));

	if (bpf_l4_csum_replace(skb, check, old.address, new.address, flags | BPF_F_PSEUDO_HDR | 4) ||
	    bpf_l4_csum_replace(skb, check, old.port, new.port, flags | 2) ||
	    bpf_l3_csum_replace(skb, ETH_HLEN + offsetof(struct iphdr, check), old.address,
				new.address, 4) ||
	    bpf_skb_store_bytes(skb, ETH_HLEN + offsetof(struct iphdr, saddr) + 4 * side,
				&new.address, 4, 0) ||
	    bpf_skb_store_bytes(skb, packet->ports_offset + 2 * side, &new.port, 2, 0))
		return TC_ACT_SHOT;
	return TC_ACT_UNSPEC;
}

SEC("tc")
int balancer(struct __sk_buff *skb)
{
	struct packet packet;
	struct route *route;
	struct pool *pool;
	struct flow flow;

	if (!parse(skb, &packet))
		return TC_ACT_UNSPEC;
	pool = bpf_map_lookup_elem(&services, &packet.destination);
	flow = (struct flow){ pool ? packet.source : packet.destination, packet.protocol };
	route = bpf_map_lookup_elem(&flows, &flow);
	if (!route && pool)
		route = open_route(&flow, &packet.destination, pool);
	if (!route)
		return TC_ACT_UNSPEC;

	__sync_fetch_and_add(&route->packets, 1);
	__sync_fetch_and_add(&route->bytes, skb->len);
	if (pool)
		return rewrite(skb, &packet, 1, packet.destination, route->backend);
	return rewrite(skb, &packet, 0, packet.source, route->service);
}
