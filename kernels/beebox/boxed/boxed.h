/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Linux's code finds in place of the kernel when it is compiled for the box.
 * Every pointer in these files is a box pointer. Include this first.
 */
#ifndef _BEEBOX_BOXED_H
#define _BEEBOX_BOXED_H

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

#include "layout.h"
#include "registers.h"

/* The kernel's few variables that it reads, through clean pointers. */
static_assert(sizeof(struct cpumask) == sizeof(long));
#undef cpu_possible_mask
#define possible_cpu_bits()	su_read_variable(__cpu_possible_mask, unsigned long)
#define cpu_possible_mask	(&(const struct cpumask) { { possible_cpu_bits() } })

#ifdef CONFIG_SMP

#undef raw_smp_processor_id
#undef smp_processor_id
#undef num_possible_cpus
#define raw_smp_processor_id()	su_this_cpu()
#define smp_processor_id()	su_this_cpu()
#define preempt_count()		su_preempt_count()
#define nr_cpu_ids		su_read_variable(nr_cpu_ids, u32)
#define num_possible_cpus()	((unsigned int)__const_hweight64(possible_cpu_bits()))

/* A map's per-CPU data are in the box too. */
#undef per_cpu_offset
#undef raw_cpu_ptr
#undef this_cpu_ptr
#undef this_cpu_add
#undef this_cpu_add_return
#undef __this_cpu_add
#undef __this_cpu_add_return
#define per_cpu_offset(cpu)		box_cpu_offset(cpu)
#define raw_cpu_ptr(pointer)		per_cpu_ptr(pointer, su_this_cpu())
#define this_cpu_ptr(pointer)		raw_cpu_ptr(pointer)
#define __this_cpu_add(counter, n)	(*raw_cpu_ptr(&(counter)) += (n))
#define __this_cpu_add_return		__this_cpu_add
#define this_cpu_add(counter, n) \
	({ preempt_disable(); su_add_at_once(raw_cpu_ptr(&(counter)), n); preempt_enable(); })
#define this_cpu_add_return(counter, n)	({ this_cpu_add(counter, n); *raw_cpu_ptr(&(counter)); })

/* The kernel is not preemptible. */
#define migrate_disable()		barrier()
#define migrate_enable()		barrier()

#endif /* CONFIG_SMP */

/* A debug kernel's checks keep native pointers in each lock, so they are left out. */
#ifdef CONFIG_LOCKDEP

#undef BUG
#undef __WARN_FLAGS
#undef RCU_LOCKDEP_WARN
#undef local_irq_save
#undef local_irq_restore
#undef lockdep_set_class
#undef preempt_disable
#undef preempt_enable
#undef raw_spin_lock_init
#undef raw_spin_lock
#undef raw_spin_trylock
#undef raw_spin_unlock
#undef raw_spin_lock_irqsave
#undef raw_spin_unlock_irqrestore
#define BUG()				__builtin_trap()
#define __WARN_FLAGS(...)		__builtin_trap()
#define RCU_LOCKDEP_WARN(...)		do { } while (0)
#define local_irq_save(flags)		raw_local_irq_save(flags)
#define local_irq_restore(flags)	raw_local_irq_restore(flags)
#define lockdep_register_key(key)	((void)(key))
#define lockdep_set_class(...)		barrier()
#define preempt_disable()		barrier()
#define preempt_enable()		barrier()
#define rcu_read_lock()			barrier()
#define rcu_read_unlock()		barrier()
#define rcu_read_lock_held()		true
#define raw_spin_lock_init(lock)	atomic_set(&(lock)->raw_lock.val, 0)
#define raw_spin_lock(lock)		arch_spin_lock(&(lock)->raw_lock)
#define raw_spin_trylock(lock)		arch_spin_trylock(&(lock)->raw_lock)
#define raw_spin_unlock(lock)		arch_spin_unlock(&(lock)->raw_lock)
#define raw_spin_lock_irqsave(lock, flags) \
	({ local_irq_save(flags); raw_spin_lock(lock); })
#define raw_spin_unlock_irqrestore(lock, flags) \
	({ raw_spin_unlock(lock); local_irq_restore(flags); })

#endif /* CONFIG_LOCKDEP */

#undef cond_resched
#define cond_resched()			({ 0; })

#include <linux/wrongpath_sandbox.h>

/* The whole map is in the box already. */
#define wrongpath_is_sandboxed()	false
#define wrongpath_provides_memory(...)	false
#define wrongpath_take_kptr(field)	((void *)xchg((unsigned long *)(field), 0))

#endif /* _BEEBOX_BOXED_H */
