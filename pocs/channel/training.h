/* Training a branch predictor. */
#ifndef WRONGPATH_TRAINING_H
#define WRONGPATH_TRAINING_H

#include "random.h"

/*
 * How often to run a gadget in bounds before an attack. It is more than a branch's local history
 * holds, and it varies, so that no predictor can learn when the attack comes.
 */
static inline unsigned int random_trainings(void)
{
	return 17 + random_below(8);
}

#endif
