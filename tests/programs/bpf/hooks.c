/* Programs for the hooks of a cgroup, and for others that a section names in its own way. */
#include "workload.h"

#define PROGRAM(section, name, result) SEC(section) int name(void *context) { return result; }

PROGRAM("cgroup_skb/egress", out, 1)
PROGRAM("cgroup_skb/ingress/named", in, 1)
PROGRAM("sockops", ops, 1)
PROGRAM("cgroup/connect4", conn, 1)
PROGRAM("cgroup/bind4", no_bind, 0)
PROGRAM("cgroup/skb", undirected, 1)
PROGRAM("kprobe/sys_connect", call, 0)
PROGRAM("sk_msg", message, 1)

/* Only a frame that is arriving has a device that it came from. */
SEC("tcx/egress") int leaving(struct __sk_buff *skb)
{
	return skb->ingress_ifindex ? 2 : 0;
}
