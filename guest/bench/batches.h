/*
 * If an object's buffers cannot hold the records of all its runs, those come in batches. The
 * buffers are drained between two batches, outside any region.
 */
#ifndef WRONGPATH_BATCHES_H
#define WRONGPATH_BATCHES_H

#include <bpf/libbpf.h>
#include <linux/wrongpath.h>

/* The runs of a batch. At first it is 0, which stands for all of them, warm-up included. */
unsigned int batch_runs(void);
/* For the copies that run from now on. */
void shrink_batches(const struct wrongpath_run *run);

/* The runs up to end_batches() are of this object, which is NULL for a filter. */
void begin_batches(const struct bpf_object *object, bool is_timed);
/* Drains the buffers if need be, and returns how many of the runs that are @left come next. */
unsigned int next_batch(unsigned int left);
/* False if an untimed copy has crowded a buffer. It may then have been denied some of its runs. */
bool end_batches(void);

/* WRONGPATH_RUN in batches. */
void drive_in_batches(struct wrongpath_run *run);

#endif
