/* Putting an attachment's programs at their hooks, where they stay until we end. */
#ifndef WRONGPATH_HOOKS_H
#define WRONGPATH_HOOKS_H

#include "attachment.h"

/* A refusal is reported, and ends us. */

/* These come before the server starts, so that they see it open, bind and listen. */
void attach_to_cgroup(const struct attachment *attachment);
/* All other programs. */
void attach(const struct attachment *attachment, int device);

#endif
