/*
 * What the agent of an exec job has besides: the program's files, environment and standard input,
 * and the way back for the files that it writes. Other jobs lack it, so that a change here moves
 * none of their figures.
 */
#ifndef WRONGPATH_EXEC_H
#define WRONGPATH_EXEC_H

#include <stdint.h>

#define NO_ROOM "the program's files do not fit in the guest's RAM; raise memory.size_mib"

/* Unpack the job's inner archive, which holds the program and all that it is given. */
void unpack_inputs(void);
/* Remove those of them that are as they were, which leaves what the program has written. */
void remove_unchanged_inputs(void);

/* Send the files that are left to the host, up to @limit bytes, and report those that stay. */
void send_written(uint64_t limit);

#endif
