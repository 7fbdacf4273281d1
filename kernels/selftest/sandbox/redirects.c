// SPDX-License-Identifier: GPL-2.0
/* The maps that XDP redirects through, and packets that are really sent on, inside the guest. */
#include <linux/if_xdp.h>
#include <linux/pkt_cls.h>

#include "hooks.h"

#define SLOTS		4
#define RUNS		24
#define SEEN		0xa5

/* Words of the input. */
enum { KEY = FREE_WORD, FLAGS };

static const struct map_kind kinds[] = {
	{ "devmap", BPF_MAP_TYPE_DEVMAP },
	{ "devmap_hash", BPF_MAP_TYPE_DEVMAP_HASH },
	{ "cpumap", BPF_MAP_TYPE_CPUMAP },
	{ "xskmap", BPF_MAP_TYPE_XSKMAP },
};

static const struct map_kind *kind;
static int map;

static int fill_slot(__u32 slot)
{
	int value = LOOPBACK_INDEX, frames = 64;

	if (kind->type == BPF_MAP_TYPE_CPUMAP) {
		value = 8 + below(100);
	} else if (kind->type == BPF_MAP_TYPE_XSKMAP) {
		value = must(socket(AF_XDP, SOCK_RAW, 0), "open an XDP socket");
		must(setsockopt(value, SOL_XDP, XDP_RX_RING, &frames, sizeof(frames)), "make a ring");
	}
	return element(BPF_MAP_UPDATE_ELEM, map, &slot, &value, BPF_ANY);
}

static void create(int index)
{
	kind = &kinds[index];
	/* A map of CPUs has no more slots than the kernel could have CPUs. */
	map = create_kind(kind, 4, kind->type == BPF_MAP_TYPE_CPUMAP ? 1 : SLOTS);
	must(fill_slot(0), "fill a slot");
}

static void redirect_by_map(void)
{
	map_pointer(1, map);
	ldx(BPF_DW, 2, 7, IN(KEY));
	ldx(BPF_DW, 3, 7, IN(FLAGS));
	helper(BPF_FUNC_redirect_map);
	leave_with_r0();
}

static void run_while_slots_change(void)
{
	int program = load(XDP, CLEAN);

	for (int i = 0; i < RUNS; i++) {
		__u32 slot = below(SLOTS + 1);

		if (i % 8 == 3)
			note("fill", fill_slot(slot));
		if (i == RUNS - 6)
			note("delete", element(BPF_MAP_DELETE_ELEM, map, &(__u32){ 0 }, NULL, 0));
		io->in[KEY] = below(2) * slot;
		io->in[FLAGS] = below(4) ? below(4) : 1 << below(6);
		fire(program);
	}
}

static void verdicts(int index)
{
	create(index);
	keep_context();
	emit_header_writes();
	redirect_by_map();
	run_while_slots_change();
}

/* The program redirects only if the slot is filled. With @reads it also reads what is there. */
static void emit_lookup(bool reads)
{
	int empty;

	keep_context();
	output_lengths(0);
	map_pointer(1, map);
	address(2, 7, IN(KEY));
	helper(BPF_FUNC_map_lookup_elem);
	empty = jump(BPF_JEQ, 0, 0);
	if (reads) {
		ldx(BPF_W, 0, 0, 0);
		output(2, 0);
	}
	redirect_by_map();
	land(empty);
	leave(XDP_PASS);
}

static void lookups(int number)
{
	create(number / 2);
	emit_lookup(number % 2);
	run_while_slots_change();
}

/* A packet comes by twice. The first time it is marked, changed and sent to the device again. */
static void round_trip(int index)
{
	struct link link = udp_link();
	int too_short, seen, arrived = 0;

	if (index >= 0)
		create(index);
	keep_context();
	alu(BPF_MOV, 0, 1);
	atomic_add(7, OUT(0), 0);
	too_short = need_bytes(PAYLOAD);
	/* In the source's hardware address. */
	ldx(BPF_B, 0, 8, ETHER_TYPE - 1);
	seen = jump(BPF_JEQ, 0, SEEN);
	st(BPF_B, 8, ETHER_TYPE - 1, SEEN);
	emit_far_write();
	if (index >= 0) {
		redirect_by_map();
	} else {
		alu(BPF_MOV, 1, LOOPBACK_INDEX);
		alu(BPF_MOV, 2, 0);
		helper(BPF_FUNC_redirect);
		leave_with_r0();
	}
	land(too_short);
	land(seen);
	leave(hook == XDP ? XDP_PASS : TC_ACT_OK);
	attach_to_loopback(load(hook, CLEAN), hook == XDP ? BPF_XDP : TCX_INGRESS);
	for (int i = 0; i < 6; i++) {
		int bytes = 2 + below(1400);

		io->in[PLACE] = PAYLOAD + below(bytes - 1);
		arrived += pass_packet(link, bytes, bytes) == bytes && io->out[0] == 2;
		note_output();
	}
	report("arrived", "%d", arrived);
}

void redirect_cases(void)
{
	for (int i = 0; i < COUNT(kinds); i++) {
		run_case(verdicts, i, "redirect/%s/verdicts", kinds[i].name);
		/* Linux lets no program look into a map of CPUs. */
		if (kinds[i].type == BPF_MAP_TYPE_CPUMAP)
			continue;
		run_case(lookups, 2 * i, "redirect/%s/lookup", kinds[i].name);
		run_case(lookups, 2 * i + 1, "redirect/%s/read_entry", kinds[i].name);
		if (kinds[i].type != BPF_MAP_TYPE_XSKMAP)
			run_case(round_trip, i, "redirect/%s/round_trip", kinds[i].name);
	}
	run_hooked_case(round_trip, -1, XDP, "redirect", "round_trip");
	run_hooked_case(round_trip, -1, TC, "redirect", "round_trip");
}
