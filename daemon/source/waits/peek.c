// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/waits/peek.h"

#include <errno.h>
#include <sys/syscall.h>

#include "libutil/file.h"
#include "libutil/task_stat.h"

#define MAX_PEEKS 256 /* at a time */
#define STALL_NS OP_NS_PER_S
#define BACKOFF_NS (5 * OP_NS_PER_S)
/* A shorter wait would mostly be over before it was read. */
#define SHORTEST_WAIT_NS (2 * OP_NS_PER_MS)

#define DENIED_TEXT                                                                            \
	"the stacks of some waiting threads could not be read, so their callers are missing; " \
	"record "                                                                              \
	"as root, or run `sysctl kernel.yama.ptrace_scope=0`"

struct peek {
	uint32_t pid, tid;
	uint64_t changed_ns; /* tells whether the thread is still in the same state */
	bool seeks_place;    /* else @sp is given */

	bool is_blocked, is_denied;
	uint64_t sp, ip;
	void *stack;
	size_t stack_size;
	uint64_t done_ns;
};

struct job {
	uint32_t stack_size;
	OP_VEC(struct peek) peeks;
};

bool op_peek_parse_place(struct op_span text, uint64_t *ret_sp, uint64_t *ret_ip)
{
	struct op_span sp = { "", 0 }, ip = sp;

	for (struct op_span word; op_next_word(&text, &word); ip = word)
		sp = ip;
	return op_span_number(sp, 16, ret_sp) && op_span_number(op_span_trim(ip), 16, ret_ip);
}

bool op_peek_parse_is_blocked(struct op_span text)
{
	struct op_span state = op_stat_field(text, OP_STAT_STATE);

	return state.size == 1 && !strchr("RZXx", *state.at);
}

struct path {
	char text[64];
};

static struct path path_of(const struct peek *peek, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "/proc/%u/task/%u/%s", peek->pid, peek->tid, name);
	return path;
}

static bool read_text(struct peek *peek, const char *name, struct op_buffer *out)
{
	op_autoerror struct op_error *err =
		op_file_read(AT_FDCWD, path_of(peek, name).text, 4096, out);

	peek->is_denied |= err && err->code == OP_ERR_DENIED;
	return !err;
}

/* Anyone may read a thread's state. Its place takes the right to trace it. */
static void find_place(struct peek *peek)
{
	op_autobuffer struct op_buffer stat = { 0 }, call = { 0 };

	peek->is_blocked =
		read_text(peek, "stat", &stat) && op_peek_parse_is_blocked(op_buffer_span(&stat));
	if (peek->is_blocked && read_text(peek, "syscall", &call))
		peek->is_blocked = op_peek_parse_place(op_buffer_span(&call), &peek->sp, &peek->ip);
}

static void read_stack(struct peek *peek, size_t size)
{
	op_autoclose int memory = open(path_of(peek, "mem").text, O_RDONLY | O_CLOEXEC);

	peek->is_denied |= memory < 0 && (errno == EACCES || errno == EPERM);

	op_autofree void *bytes = memory < 0 ? NULL : malloc(size);
	/* It stops short at the end of the stack. */
	ssize_t got = bytes ? pread(memory, bytes, size, (off_t)peek->sp) : 0;

	if (got > 0) {
		peek->stack = op_steal(bytes);
		peek->stack_size = got;
	}
}

static void run_job(void *arg)
{
	struct job *job = arg;

	op_vec_each(peek, &job->peeks) {
		if (peek->seeks_place)
			find_place(peek);
		if (job->stack_size && peek->sp)
			read_stack(peek, job->stack_size);
		peek->done_ns = op_clock_ns(CLOCK_MONOTONIC);
	}
}

static void free_job(struct job *job)
{
	op_vec_each(peek, &job->peeks)
		free(peek->stack);
	op_vec_free(&job->peeks);
	free(job);
}
OP_DEFINE_CLEANUP(struct job, free_job)

static void discard_job(void *job)
{
	free_job(job);
}

static bool needs_peek(const struct op_waits *waits, const struct op_waiter *thread,
		       uint64_t now_ns)
{
	if (thread->was_peeked_at)
		return false;
	return thread->state == OP_WAITER_UNKNOWN || thread->is_in_doubt ||
	       (op_stop_lacks_stack(thread->stop) && op_waits_have_room(waits) &&
		thread->changed_ns + SHORTEST_WAIT_NS <= now_ns);
}

struct op_error *op_peeker_begin(struct op_peeker *peeker, struct op_waits *waits, uint64_t now_ns)
{
	static const struct op_timed_call call = { run_job, discard_job, STALL_NS };
	const size_t count = waits->threads.entries.count;

	if (peeker->pending || now_ns < peeker->backoff.resume_ns)
		return NULL;

	op_cleanup(free_jobp) struct job *job = calloc(1, sizeof(*job));

	OP_TRY_ALLOC(job);
	job->stack_size = op_waits_have_room(waits) ? waits->stack_size : 0;
	for (size_t i = 0; i < count && job->peeks.count < MAX_PEEKS; i++) {
		struct op_waiter *thread =
			waits->threads.entries.items[peeker->next++ % count].value;

		if (!needs_peek(waits, thread, now_ns))
			continue;

		bool seeks_place = thread->state == OP_WAITER_UNKNOWN || thread->is_in_doubt;

		thread->was_peeked_at = true;
		OP_TRY_ALLOC(op_vec_push(
			&job->peeks,
			(struct peek){ thread->pid, thread->tid, thread->changed_ns, seeks_place,
				       .sp = seeks_place ? 0 : thread->stop->sp }));
	}
	peeker->begun_ns = now_ns;
	if (job->peeks.count)
		peeker->pending = op_timed_call_begin(&call, op_steal(job));
	return NULL;
}

/* Whether @thread waits where the records say, as far as @peek can tell. */
static bool confirms(const struct peek *peek, const struct op_waiter *thread)
{
	const struct op_stop *stop = thread->stop;

	if (!op_waiter_is_waiting(thread) || !peek->is_blocked)
		return false;
	return !peek->ip || (stop && stop->ip == peek->ip && (!stop->sp || stop->sp == peek->sp));
}

/* False when out of memory. */
static bool apply_place(const struct op_waits *waits, struct op_waiter *thread,
			const struct peek *peek)
{
	uint64_t since_ns = OP_MAX(thread->counted_ns, waits->lost_ns);

	thread->is_in_doubt = false;
	if (confirms(peek, thread))
		return true;
	/* A kernel thread has no place here, and is left alone until it stops anew. */
	if (!peek->is_blocked || (!peek->ip && !peek->is_denied)) {
		op_waiter_enter(thread, OP_WAITER_UNKNOWN, since_ns, NULL);
		thread->was_peeked_at = true;
		return true;
	}

	struct op_stop *stop = peek->ip ? op_stop_at(peek->ip, peek->sp, waits->stack_size) : NULL;

	op_waiter_enter(thread, OP_WAITER_BLOCKED, since_ns, stop);
	thread->was_peeked_at = thread->was_found = true;
	thread->peeked_ns = peek->done_ns;
	return stop || !peek->ip;
}

struct op_error *op_peeker_finish(struct op_peeker *peeker, struct op_waits *waits,
				  const struct op_sink *sink)
{
	op_cleanup(free_jobp) struct job *job =
		peeker->pending ? op_timed_call_finish(peeker->pending, 0) : NULL;
	uint64_t now_ns = op_clock_ns(CLOCK_MONOTONIC);
	bool is_denied = false;

	if (!job) {
		if (peeker->pending && now_ns > peeker->begun_ns + STALL_NS) {
			op_peeker_cancel(peeker);
			peeker->backoff.resume_ns = now_ns + BACKOFF_NS;
		}
		return NULL;
	}
	peeker->pending = NULL;
	op_vec_each(peek, &job->peeks) {
		struct op_waiter *thread = op_map_get(&waits->threads, peek->tid);

		if (!thread || thread->changed_ns != peek->changed_ns || !thread->was_peeked_at)
			continue;
		is_denied |= peek->is_denied;
		if (peek->seeks_place)
			OP_TRY_ALLOC(apply_place(waits, thread, peek));
		if (peek->stack && op_stop_lacks_stack(thread->stop)) {
			op_stop_take_stack(thread->stop, op_steal(peek->stack), peek->stack_size,
					   &waits->copied_bytes);
			thread->peeked_ns = peek->done_ns;
		}
		/* At once, since more records may be lost before its wait ends. */
		if (peek->seeks_place && op_waiter_is_waiting(thread) && !thread->was_found)
			OP_TRY_ALLOC(op_waiter_count_until(thread, peeker->begun_ns));
	}
	/* Root is refused only by a security module, for the odd process. */
	return is_denied && geteuid() ? op_sink_note(sink, OP_NOTE_WARNING, DENIED_TEXT, 0) : NULL;
}

void op_peeker_cancel(struct op_peeker *peeker)
{
	op_timed_call_abandon(op_steal(peeker->pending));
}

void op_peek_for_ended(struct op_waits *waits)
{
	for (size_t i = waits->threads.entries.count; i--;) {
		struct op_waiter *thread = waits->threads.entries.items[i].value;
		bool is_gone = syscall(SYS_tgkill, thread->pid, thread->tid, 0) && errno == ESRCH;

		if (is_gone && thread->seems_gone) {
			op_waits_forget(waits, thread);
			continue;
		}
		thread->seems_gone = is_gone;
		/* If the records of its end were lost, its last wait would go on. */
		thread->is_in_doubt |= is_gone && op_waiter_is_waiting(thread);
	}
}
