/*
 * A heap with a tag on each object, as a hardened allocator keeps it: allocate, use, free, and then
 * use a freed object. docs/how-to/mte.md says how to build and run it.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { OBJECTS_PER_MIB = 16384, MAX_MIB = 64, ROUNDS = 4 };

struct object {
	uint64_t value, rest[7];
};

static struct object *objects[MAX_MIB * OBJECTS_PER_MIB];

static void fail(const char *what)
{
	perror(what);
	exit(2);
}

static void usage(void)
{
	fprintf(stderr, "usage: tagged_heap none|sync|async|asymm [HEAP_MIB: 1, 2, 4 ... %d]\n", MAX_MIB);
	exit(2);
}

static void choose_mode(const char *mode)
{
	unsigned long checks = PR_MTE_TCF_NONE, all_tags_but_zero = 0xfffeUL << PR_MTE_TAG_SHIFT;
	FILE *preferred;

	if (!strcmp(mode, "sync"))
		checks = PR_MTE_TCF_SYNC;
	else if (!strcmp(mode, "async"))
		checks = PR_MTE_TCF_ASYNC;
	else if (!strcmp(mode, "asymm"))
		checks = PR_MTE_TCF_SYNC | PR_MTE_TCF_ASYNC;
	else if (strcmp(mode, "none"))
		usage();

	/*
	 * Linux gives asymm only to a program that accepts both others, on a CPU that prefers it.
	 * The other modes ask too, so that all take the same time to start.
	 */
	preferred = fopen("/sys/devices/system/cpu/cpu0/mte_tcf_preferred", "w");
	if (!preferred || fputs("asymm", preferred) < 0 || fclose(preferred))
		fail("cannot prefer asymm; is features.mte on?");
	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | checks | all_tags_but_zero, 0, 0, 0))
		fail("cannot set the mode; is features.mte on?");
}

/* Gives an object another tag than it has, and returns the pointer that fits. */
static struct object *retag(struct object *object)
{
	uint64_t excluded;

	asm volatile("ldg %0, [%0]; gmi %1, %0, xzr; irg %0, %0, %1" : "+r"(object), "=r"(excluded));
	for (size_t offset = 0; offset < sizeof(*object); offset += 16)
		asm volatile("stg %0, [%0]" :: "r"((char *)object + offset) : "memory");
	return object;
}

static void caught(int signal, siginfo_t *info, void *context)
{
	if (info->si_code != SEGV_MTESERR && info->si_code != SEGV_MTEAERR)
		abort();
	printf("use after free: caught %s\n", info->si_code == SEGV_MTESERR ? "at once" : "later");
	exit(0);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = caught, .sa_flags = SA_SIGINFO };
	struct object *heap;
	uint64_t random = 1, sum = 0;
	int mib = argc > 2 ? atoi(argv[2]) : 1, count = mib * OBJECTS_PER_MIB;

	if (argc < 2 || argc > 3 || mib < 1 || mib > MAX_MIB || mib & (mib - 1))
		usage();
	choose_mode(argv[1]);
	heap = mmap(NULL, count * sizeof(*heap), PROT_READ | PROT_WRITE | PROT_MTE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (heap == MAP_FAILED)
		fail("cannot map the heap");

	for (int i = 0; i < count; i++)
		objects[i] = retag(&heap[i]);
	for (int i = 0; i < ROUNDS * count; i++) {
		random = random * 6364136223846793005 + 1442695040888963407;
		sum += objects[(random >> 24) & (count - 1)]->value;
		objects[(random >> 44) & (count - 1)]->value = i;
	}
	for (int i = 0; i < count; i++)
		retag(objects[i]);
	printf("sum: %lu\n", sum);
	/* Catching the bug takes time that the mode `none` would not spend. */
	if (argc > 2)
		return 0;

	sigaction(SIGSEGV, &action, NULL);
	*(volatile uint64_t *)&objects[0]->value = 1;
	/* An asynchronous fault arrives at the next entry to the kernel. */
	getppid();
	puts("use after free: missed");
}
