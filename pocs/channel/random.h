/* The attacker's own choices. They follow the job's seed, and never the secret. */
#ifndef WRONGPATH_RANDOM_H
#define WRONGPATH_RANDOM_H

#include <stdint.h>

void random_seed(uint64_t seed);
unsigned int random_below(unsigned int bound);

/*
 * How often to run a gadget in bounds before an attack. It is more than a branch's local history
 * holds, and it varies, so that no predictor can learn when the attack comes.
 */
static inline unsigned int random_trainings(void)
{
	return 17 + random_below(8);
}

#endif
