/* Loading a carrier, with no more capabilities than its type needs. */
#include <errno.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "carrier.h"
#include "lab.h"
#include "report.h"
#include "util.h"

#define NETWORKING	(1ULL << CAP_BPF | 1ULL << CAP_NET_ADMIN)
#define TRACING		(1ULL << CAP_BPF | 1ULL << CAP_PERFMON)

static const struct {
	enum bpf_prog_type type;
	uint64_t capabilities;
} hooks[HOOKS] = {
	[FILTER] = { BPF_PROG_TYPE_SOCKET_FILTER, 0 },
	[TC] = { BPF_PROG_TYPE_SCHED_CLS, NETWORKING },
	[XDP] = { BPF_PROG_TYPE_XDP, NETWORKING },
	[KPROBE] = { BPF_PROG_TYPE_KPROBE, TRACING },
	[TRACEPOINT] = { BPF_PROG_TYPE_TRACEPOINT, TRACING },
};

/* For each type, one program that tail-calls whichever carrier is in its table. */
static struct caller {
	int fd, table_fd;
} callers[HOOKS];

static void use_capabilities(uint64_t effective)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	MUST(syscall(SYS_capget, &header, sets));
	for (int i = 0; i < 2; i++)
		sets[i].effective = effective >> 32 * i;
	MUST(syscall(SYS_capset, &header, sets));
}

/* Negative errno if it fails. */
static int load(const struct program *program, enum hook hook, const struct wrongpath_fault *fault,
		char *log)
{
	union bpf_attr request = {
		.prog_type = hooks[hook].type,
		.insn_cnt = program->length,
		.insns = (uintptr_t)program->instructions,
		.license = (uintptr_t)"GPL",
		.log_level = !!log,
		.log_size = log ? VERIFIER_LOG_BYTES : 0,
		.log_buf = (uintptr_t)log,
	};
	int result;

	if (fault)
		MUST(ioctl(LAB_FD, WRONGPATH_PLAN_FAULT, fault));
	use_capabilities(hooks[hook].capabilities);
	result = lab_bpf(BPF_PROG_LOAD, &request);
	if (result < 0)
		result = -errno;
	use_capabilities(NETWORKING | TRACING);
	return result;
}

/* Whether this is the first refusal of its kind. Running short of something is no refusal. */
static bool is_news(const struct carrier *carrier, int error)
{
	static bool seen[HOOKS][POINTERS][2];
	bool *own = &seen[carrier->hook][carrier->pointer][carrier->tail_called], is_first = !*own;

	errno = error;
	if (error == ENOMEM || error == EMFILE)
		die("cannot load a carrier: %m");
	*own = true;
	return is_first;
}

static void add_refusal(const char *stage, int error, const char *log)
{
	report_object(NULL);
	begin_refusal(stage, error, log);
	report_end();
	report_end();
}

static int load_or_report(const struct program *program, const struct carrier *carrier,
			  const struct wrongpath_fault *fault)
{
	static char log[VERIFIER_LOG_BYTES];
	int result = load(program, carrier->hook, fault, NULL);

	/* Only now with a log, which makes a load slow. */
	if (result < 0 && is_news(carrier, -result)) {
		load(program, carrier->hook, fault, log);
		add_refusal("verifier", -result, log);
	}
	return result;
}

/* The carrier has taken the planned fault by now, so the caller gets none. */
static bool put_behind_caller(struct carrier *carrier)
{
	struct caller *caller = &callers[carrier->hook];

	if (caller->fd <= 0) {
		struct program program = { 0 };

		caller->table_fd = caller->table_fd ?: create_table();
		assemble_caller(&program, caller->table_fd);
		caller->fd = load_or_report(&program, carrier, NULL);
	}
	if (caller->fd < 0)
		return false;
	carrier->entry_fd = caller->fd;
	if (set_entry(caller->table_fd, &carrier->fd) == 0)
		return true;
	if (is_news(carrier, errno))
		add_refusal("kernel", errno, "");
	return false;
}

bool load_carrier(struct carrier *carrier, int orders_fd)
{
	int map_fd = has_own_map(carrier->pointer) ? create_own_map(carrier->pointer) : -1;
	struct program program = { 0 };

	carrier->fault.source_index = assemble_carrier(&program, carrier, orders_fd, map_fd);
	carrier->fd = carrier->entry_fd = load_or_report(&program, carrier, &carrier->fault);
	if (map_fd >= 0)
		close(map_fd);
	if (carrier->fd < 0 || (carrier->tail_called && !put_behind_caller(carrier)))
		unload_carrier(carrier);
	return carrier->fd >= 0;
}

void unload_carrier(struct carrier *carrier)
{
	if (carrier->fd >= 0)
		close(carrier->fd);
	carrier->fd = -1;
}
