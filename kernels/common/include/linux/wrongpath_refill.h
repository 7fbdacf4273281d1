/* SPDX-License-Identifier: GPL-2.0 */
/* What the lab driver tells BPF's allocator. */
#ifndef _LINUX_WRONGPATH_REFILL_H
#define _LINUX_WRONGPATH_REFILL_H

#include <linux/percpu.h>

/* The driver holds this CPU's interrupts off, so none can refill a cache of elements. */
DECLARE_PER_CPU(bool, wrongpath_refills_at_once);

#endif /* _LINUX_WRONGPATH_REFILL_H */
