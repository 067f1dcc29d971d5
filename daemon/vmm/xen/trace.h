// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The control of Xen's trace buffers. Two readers would split the records between them, so whoever
 * has bound the interrupt that announces them has the buffers; xentrace keeps to that too.
 */
#pragma once

#include "daemon/vmm/xen/trace_buffer.h"
#include "libutil/buffer.h"
#include "libutil/notifier.h"
#include "libutil/vec.h"

/* The part that others may read. */
struct op_xen_trace {
	int fd; /* readable once a buffer is half full */
	OP_VEC(struct op_trace_buffer) buffers;
	uint32_t nr_cpus; /* more than the number of any */
	uint64_t tsc_khz;
	bool is_amd;
	bool lacks_buffers; /* for some CPUs that are online */
};

/* Takes the buffers, and makes them if Xen has none. Tracing is off. OP_ERR_BUSY if they are taken.
 */
op_must_check struct op_error *op_xen_trace_open(struct op_xen_trace **ret);
/* Switches tracing off, and gives Xen back the mask of events that it had. Accepts NULL. */
void op_xen_trace_close(struct op_xen_trace *shared);
OP_DEFINE_CLEANUP(struct op_xen_trace, op_xen_trace_close)

/* Traces the events of @mask on all CPUs. It may be on already. */
op_must_check struct op_error *op_xen_trace_start(struct op_xen_trace *shared, uint32_t mask);
/* After this no more records are written. */
op_must_check struct op_error *op_xen_trace_stop(struct op_xen_trace *shared);
/* Any program of root's can change the mask, and xentrace does before it finds that it must end. */
op_must_check struct op_error *op_xen_trace_mask(struct op_xen_trace *shared, uint32_t *ret);
/* Lets the descriptor tell of the next buffer that fills. */
void op_xen_trace_acknowledge(struct op_xen_trace *shared);

/* Whether @domain has a cap under the credit scheduler, which enforces it by pauses. */
bool op_xen_trace_caps_by_pausing(struct op_xen_trace *shared, uint32_t domain);

/* Does what a killed recorder did not do on closing, unless the buffers are taken. */
op_must_check struct op_error *op_xen_trace_recover(const struct op_notifier *notifier);

/* Whether op_xen_trace_open() can be expected to succeed. Changes nothing. */
op_must_check struct op_error *op_xen_trace_probe(struct op_buffer *detail);
