// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * The whole recording pipeline, from sources to store, for a main to drive from one thread. A call
 * that waits for the disk goes on draining the sources meanwhile.
 */
#pragma once

#include "daemon/source/target.h"
#include "libop/settings/settings.h"
#include "libop/store/session.h"
#include "libutil/notifier.h"

struct op_recorder;

/* Sets up malloc() for recording. It affects the whole process, so it is for a main to call. */
void op_recorder_tune_malloc(void);

/*
 * Opens the sources, stopped. Borrows its arguments; @session is locked. A failure leaves the
 * profile and the machine as they were, and nothing is written before the first start.
 */
op_must_check struct op_error *op_recorder_open(const struct op_settings *settings,
						struct op_target target,
						const struct op_session *session,
						const struct op_notifier *notifier,
						struct op_recorder **ret);
/* Releases the sources. Finish first, to keep the last samples. */
void op_recorder_close(struct op_recorder *recorder);
OP_DEFINE_CLEANUP(struct op_recorder, op_recorder_close)

/* Readable when op_recorder_step() has work. That may show in one poll only, so step every time. */
int op_recorder_fd(const struct op_recorder *recorder);
/* Does what is due, without waiting. An error is fatal; a failed write is only counted. */
op_must_check struct op_error *op_recorder_step(struct op_recorder *recorder);

/* Waits until @fd is readable or a step is due, and takes that step. */
op_must_check struct op_error *op_recorder_await(struct op_recorder *recorder, int fd);

bool op_recorder_is_running(const struct op_recorder *recorder);
/* After a failed start the recorder is still stopped, and may be started again. */
op_must_check struct op_error *op_recorder_start(struct op_recorder *recorder);
/* Dumps too. It is stopped even if that fails. */
op_must_check struct op_error *op_recorder_stop(struct op_recorder *recorder);
/* The same, for the last time: its error says that there will be no other try. */
op_must_check struct op_error *op_recorder_finish(struct op_recorder *recorder);
/* Returns when every sample so far is synced. A failure is counted, and recording goes on. */
op_must_check struct op_error *op_recorder_dump(struct op_recorder *recorder);
/* As the functions of session.h. A save dumps first. Sampling goes on. */
op_must_check struct op_error *op_recorder_save(struct op_recorder *recorder, const char *name);
op_must_check struct op_error *op_recorder_rotate(struct op_recorder *recorder);
op_must_check struct op_error *op_recorder_reset(struct op_recorder *recorder);

/*
 * The events being sampled, without guides or repeats. Returns how many. They are valid until the
 * next call on @recorder.
 */
size_t op_recorder_events(const struct op_recorder *recorder,
			  const struct op_event *ret[OP_MAX_EVENTS]);

/* Appends lines on the sources, the domains, the rate reached and the losses. */
op_must_check struct op_error *op_recorder_status(struct op_recorder *recorder,
						  struct op_buffer *out);

/* Gives the notifier a warning for each kind of loss so far, with advice. */
op_must_check struct op_error *op_recorder_warn_of_losses(struct op_recorder *recorder);

/* Appends the slice being filled, as op_slice_encode() does. Its start_ns identifies it. */
op_must_check struct op_error *op_recorder_peek(struct op_recorder *recorder,
						struct op_buffer *out);
