#include "random.h"

#include <stdlib.h>

void random_seed(uint64_t seed)
{
	srand48(seed ^ seed >> 32);
}

unsigned int random_below(unsigned int bound)
{
	/* The generator's high bits are its good ones. */
	return (uint64_t)lrand48() * bound >> 31;
}
