// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/counters.h"

#include <errno.h>

#include "daemon/source/xenoprof/lock.h"
#include "libutil/index.h"

struct op_error *op_counters_error(int errnum, const char *step)
{
	switch (errnum) {
	case 0:
		return NULL;
	case ENOSYS:
		return op_error_new(OP_ERR_UNSUPPORTED, "this Xen has no xenoprof");
	case ENODEV:
		return op_error_new(OP_ERR_UNSUPPORTED, "Xen's xenoprof does not support this CPU");
	case EBUSY:
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"xenoprof cannot %s, which a guest's vPMU or another program holds", step);
	default:
		return op_error_from_errno(errnum, "xenoprof cannot %s", step);
	}
}

bool op_counters_are_taken(struct op_xenoprof *xen)
{
	return !op_xenoprof_step(xen, OP_XENOPROF_PROBE);
}

struct op_error *op_counters_take(struct op_xenoprof *xen, struct op_xenoprof_cpu *ret)
{
	/* Xen would let us initialise it again, and then free memory that its NMI handler uses. */
	if (op_counters_are_taken(xen))
		return op_error_new(OP_ERR_BUSY, "a profiler other than domprof has Xen's "
						 "counters; stop it, or if it is gone, "
						 "run `touch " OP_MARK_COUNTERS "` and try again");
	OP_TRY(op_mark_set(OP_MARK_COUNTERS));

	struct op_error *err = op_counters_error(op_xenoprof_init(xen, ret), "be initialised");

	if (err)
		op_mark_clear(OP_MARK_COUNTERS);
	return err;
}

struct op_error *op_counters_arm(struct op_xenoprof *xen, const struct op_program *program)
{
	OP_TRY(op_counters_error(op_xenoprof_step(xen, OP_XENOPROF_RESERVE_COUNTERS),
				 "reserve the counters"));
	/* Xen remembers the settings of earlier runs, so the unused counters are set too. */
	for (unsigned counter = 0; counter < program->nr_counters; counter++) {
		uint32_t id = program->event_of[counter];
		int errnum = id == OP_NONE
				     ? op_xenoprof_set_counter(xen, counter, NULL, NULL)
				     : op_xenoprof_set_counter(xen, counter, &program->events[id],
							       &program->codes[id]);

		OP_TRY(op_counters_error(errnum, "set a counter"));
	}
	OP_TRY(op_counters_error(op_xenoprof_step(xen, OP_XENOPROF_SETUP_EVENTS),
				 "program the counters"));
	if (program->callgraph)
		OP_TRY(op_counters_error(op_xenoprof_set_backtrace(xen, program->callgraph),
					 "record call graphs"));
	return op_counters_error(op_xenoprof_step(xen, OP_XENOPROF_ENABLE_VIRQ), "enable dom0");
}

void op_counters_unlist_active(struct op_xenoprof *xen)
{
	op_xenoprof_step(xen, OP_XENOPROF_RESET_ACTIVE_LIST);
}

void op_counters_release(struct op_xenoprof *xen)
{
	/* Xen refuses each step that the run had not reached, which is harmless. */
	op_xenoprof_step(xen, OP_XENOPROF_STOP);
	op_xenoprof_step(xen, OP_XENOPROF_RELEASE_COUNTERS);
	op_xenoprof_step(xen, OP_XENOPROF_RESET_PASSIVE_LIST);
	/* Only this gives dom0's own rings back, and only while dom0 is listed. */
	if (op_xenoprof_step(xen, OP_XENOPROF_DISABLE_VIRQ)) {
		op_xenoprof_set_active(xen, 0);
		op_xenoprof_step(xen, OP_XENOPROF_DISABLE_VIRQ);
	}
	op_xenoprof_step(xen, OP_XENOPROF_RESET_ACTIVE_LIST);
	op_xenoprof_step(xen, OP_XENOPROF_SHUTDOWN);
	op_mark_clear(OP_MARK_COUNTERS);
}
