/* A guest program's own choices. They follow the job's seed, and never the secret. */
#ifndef WRONGPATH_RANDOM_H
#define WRONGPATH_RANDOM_H

#include <stdint.h>

void random_seed(uint64_t seed);
unsigned int random_below(unsigned int bound);

#endif
