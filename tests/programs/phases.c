/* Three phases of very different CPI. The last reuses lines that only the first has touched. */
#include <stdint.h>
#include <stdio.h>

enum { LINES = 4096, WORDS_IN_LINE = 8 };

static volatile uint64_t table[LINES][WORDS_IN_LINE];

static uint64_t next(uint64_t state)
{
	return state * 6364136223846793005u + 1442695040888963407u;
}

int main(void)
{
	uint64_t state = 1, sum = 0;

	for (int line = 0; line < LINES; line++)
		table[line][0] = (line * 1597 + 1) % LINES;
	for (int i = 0; i < 700000; i++) {
		state = next(state);
		sum += state >> 40;
	}
	for (int i = 0; i < 120000; i++) {
		state = next(state);
		sum += state / (sum | 1) % (i | 1);
	}
	for (uint64_t i = 0, line = 0; i < LINES; i++) {
		/* So few loads that the table is walked once over many intervals. */
		for (int j = 0; j < 80; j++)
			__asm__ volatile("" : "+r"(state));
		line = table[line][0];
		sum += line;
	}
	printf("%lu\n", sum);
	return 0;
}
