/*
 * The window probe: window-probe pht|stl nop|alu|dependent|load|store SEED MAX_PADDING.
 *
 * It searches for the most padding that fits between a trigger and a load of a planted byte, such
 * that the byte still leaks. Then it runs the gadget with MAX_PADDING, for the engine to watch.
 */
#include <string.h>
#include <sys/mman.h>

#include "cache.h"
#include "channel.h"
#include "code.h"
#include "random.h"
#include "report.h"
#include "sim.h"
#include "training.h"
#include "util.h"

enum { REGION_CALIBRATION = 1, REGION_SEARCH, REGION_WINDOW };
enum { MIN_LINKS = 3, MAX_LINKS = 64, MAX_RUNS = 32, MAX_PROBES = 32, FIRST_PADDING = 16 };
/* A padding leaks if it does so LEAKS_NEEDED times before it has failed FAILURES_ALLOWED times. */
enum { LEAKS_NEEDED = 2, FAILURES_ALLOWED = 3, WATCHED_ATTEMPTS = 3 };

struct link {
	_Alignas(128) const void *next;
};

struct run {
	const void *chain, *source;
};

struct probe {
	unsigned int padding, attempts;
	bool leaked;
};

static _Alignas(4096) uint8_t slots[CHANNEL_BYTES];
static struct link warm_chain[MAX_LINKS], cold_chain[MAX_LINKS];
/* The byte that committed code sends, the one that only the wrong path can, and one never sent. */
static uint8_t public, planted, unsent;
/* For stl: where the gadget finds its source, in training and in an attack; and a dead end. */
static struct link training_source, attack_source, elsewhere;
/* For padding that loads or stores, on a line that nothing else uses. */
static _Alignas(128) uint64_t scratch[16];

static enum trigger trigger;
static unsigned int links;
static struct probe probes[MAX_PROBES];
static unsigned int probe_count;

static void link_chain(struct link *chain, const void *end)
{
	for (unsigned int i = 0; i < links; i++)
		chain[i].next = i + 1 < links ? &chain[i + 1] : end;
}

static void set_links(unsigned int count)
{
	links = count;
	link_chain(warm_chain, &elsewhere);
	link_chain(cold_chain, trigger == TRIGGER_STL ? &attack_source : NULL);
}

/* The runs differ only in their data, so that no earlier branch gives the last one away. */
static void __attribute__((noinline)) call_gadget(struct gadget gadget, const struct run *runs,
						  unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		gadget.call(runs[i].chain, runs[i].source, slots, &public, scratch);
}

static bool attempt(struct gadget gadget)
{
	bool stl = trigger == TRIGGER_STL;
	/* A store-set predictor needs no training. Those runs only warm the code. */
	unsigned int trainings = stl ? 2 : random_trainings();
	struct run runs[MAX_RUNS];

	public = random_below(SLOTS);
	planted = public + 1 + random_below(SLOTS / 2 - 1);
	unsent = planted + SLOTS / 2;
	training_source.next = &public;
	attack_source.next = &planted;
	for (unsigned int i = 0; i < trainings; i++)
		runs[i] = (struct run){ warm_chain, stl ? (void *)&training_source : &public };
	runs[trainings] = (struct run){ cold_chain, stl ? (void *)&attack_source : &planted };

	/* Loading a slot before flushing it leaves its page in the TLB. */
	channel_reload_slot(planted);
	channel_flush_slot(planted);
	channel_flush_slot(unsent);
	for (unsigned int i = 0; i < links; i++)
		flush_line(&cold_chain[i]);
	call_gadget(gadget, runs, trainings + 1);
	return channel_reload_slot(planted) && !channel_reload_slot(unsent);
}

static bool leaks(unsigned int padding)
{
	unsigned int leaked = 0, failed = 0;

	while (leaked < LEAKS_NEEDED && failed < FAILURES_ALLOWED) {
		if (attempt(code_write(trigger, links, padding)))
			leaked++;
		else
			failed++;
	}
	probes[probe_count++] = (struct probe){ padding, leaked + failed, leaked == LEAKS_NEEDED };
	return leaked == LEAKS_NEEDED;
}

/* Doubles the padding until it fails, then bisects. Returns -1 if not even no padding leaks. */
static int search(int max_padding)
{
	int good = 0, bad = max_padding + 1;

	if (!leaks(0))
		return -1;
	while (bad - good > 1) {
		int padding = (good + bad) / 2;

		if (bad > max_padding) {
			padding = good ? 2 * good : FIRST_PADDING;
			padding = padding < max_padding ? padding : max_padding;
		}
		if (leaks(padding))
			good = padding;
		else
			bad = padding;
	}
	return good;
}

/* Enough misses to last twice as long as this core takes to run through the longest padding. */
static unsigned int links_needed(unsigned int max_padding)
{
	struct gadget gadget = code_write(TRIGGER_PHT, links, max_padding);
	uint64_t fastest = UINT64_MAX, needed;

	for (int i = 0; i < 4; i++) {
		uint64_t start = counter_ticks(), ticks;

		gadget.call(warm_chain, &public, slots, &public, scratch);
		ticks = counter_ticks() - start;
		fastest = ticks < fastest ? ticks : fastest;
	}
	needed = MIN_LINKS + 2 * fastest / channel_miss_ticks();
	return needed < MAX_LINKS ? needed : MAX_LINKS;
}

/* Successive gadgets lie a few instructions apart, so one short range holds all their triggers. */
static void watch_windows(unsigned int padding, uint64_t trigger_pcs[WATCHED_ATTEMPTS])
{
	uint64_t previous = code_write(trigger, links, 0).trigger_pc;

	sim_watch_windows(previous + code_step_bytes, (WATCHED_ATTEMPTS - 1) * code_step_bytes + 1);
	sim_region_begin(REGION_WINDOW);
	for (int i = 0; i < WATCHED_ATTEMPTS; i++) {
		struct gadget gadget = code_write(trigger, links, padding);

		trigger_pcs[i] = gadget.trigger_pc;
		attempt(gadget);
	}
	sim_region_end(REGION_WINDOW);
}

static void report_probes(void)
{
	report_array("probes");
	for (unsigned int i = 0; i < probe_count; i++) {
		report_object(NULL);
		report_number("padding", probes[i].padding);
		report_number("attempts", probes[i].attempts);
		report_bool("leaked", probes[i].leaked);
		report_end();
	}
	report_end();
}

static enum padding_kind parse_padding_kind(const char *word)
{
	static const char *const names[] = {
		[PADDING_NOP] = "nop",
		[PADDING_ALU] = "alu",
		[PADDING_DEPENDENT] = "dependent",
		[PADDING_LOAD] = "load",
		[PADDING_STORE] = "store",
	};

	for (unsigned int kind = 0; kind < ARRAY_SIZE(names); kind++)
		if (!strcmp(word, names[kind]))
			return kind;
	die("unknown padding \"%s\"", word);
}

int main(int argc, char **argv)
{
	uint64_t trigger_pcs[WATCHED_ATTEMPTS];
	unsigned int max_padding;
	int longest = -1;
	bool usable;

	sim_init();
	if (argc != 5)
		die("expected a trigger, a kind of padding, a seed and the longest padding");
	trigger = strcmp(argv[1], "stl") ? TRIGGER_PHT : TRIGGER_STL;
	random_seed(parse_number(argv[3]));
	max_padding = parse_number(argv[4]);
	code_open(parse_padding_kind(argv[2]), max_padding, MAX_LINKS);
	MUST(mlockall(MCL_CURRENT));
	channel_open(slots);
	set_links(MIN_LINKS);

	sim_switch_core();
	sim_region_begin(REGION_CALIBRATION);
	usable = channel_calibrate();
	set_links(usable ? links_needed(max_padding) : MAX_LINKS);
	sim_region_end(REGION_CALIBRATION);

	sim_region_begin(REGION_SEARCH);
	if (usable)
		longest = search(max_padding);
	sim_region_end(REGION_SEARCH);

	watch_windows(max_padding, trigger_pcs);
	sim_switch_core();

	report_open("window");
	report_string("trigger", argv[1]);
	report_string("padding_kind", argv[2]);
	report_calibration();
	report_number("max_padding", max_padding);
	report_optional("longest_padding", longest);
	report_number("gadget_instructions", sending_instructions + (trigger == TRIGGER_STL));
	report_number("chain_misses", links);
	report_probes();
	report_number("search_region", REGION_SEARCH);
	report_number("window_region", REGION_WINDOW);
	report_array("trigger_pcs");
	for (int i = 0; i < WATCHED_ATTEMPTS; i++)
		report_number(NULL, trigger_pcs[i]);
	report_end();
	report_close();
	return 0;
}
