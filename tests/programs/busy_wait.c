/* Works until a time has passed, so a faster core runs more instructions. */
#include <stdint.h>
#include <time.h>

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void)
{
	int64_t end = now_ns() + 1000000;

	while (now_ns() < end)
		for (int i = 0; i < 1000; i++)
			__asm__ volatile("" : "+r"(end));
	return 0;
}
