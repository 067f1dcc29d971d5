// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/jit.h"

#include "daemon/inspect/capture/handle.h"
#include "libutil/file.h"

#define BLOCK_SIZE (128 << 10)
#define STDIO_BUFFER_SIZE 4096
/* File times, and the start times in /proc, are coarse. */
#define CLOCK_SLACK_NS OP_NS_PER_S

struct reading {
	struct op_jit jit;
	struct op_jit_names names;
};

void op_jit_close(struct op_jit *jit)
{
	op_closep(&jit->folder);
	op_closep(&jit->map);
}

static bool is_map_of(int handle, const struct op_jit_process *process)
{
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return false;
	if (status.st_uid != process->users[0] && status.st_uid != process->users[1])
		return false;
	return !process->forked_ns || op_timespec_ns(status.st_mtim) + CLOCK_SLACK_NS >=
					      op_realtime_of(process->forked_ns);
}

static int find_map(int folder, uint32_t pid, const struct op_jit_process *process)
{
	char name[32];

	snprintf(name, sizeof(name), "perf-%u.map", pid);

	op_autoclose int map = op_handle_below(folder, name, false);

	return is_map_of(map, process) ? op_steal_fd(&map) : -1;
}

static void run_hold(void *job)
{
	struct op_jit *jit = &((struct reading *)job)->jit;
	op_autoclose int root = op_handle_of_link("/proc/%u/root", jit->process.tid);

	jit->folder = op_handle_below(root, "tmp", false);
	jit->map = find_map(jit->folder, jit->process.inner_pid, &jit->process);
}

/* The map may have been written anew, or removed, or put into our /tmp by a tool outside. */
static int open_map(const struct op_jit *jit)
{
	op_autoclose int map = find_map(jit->folder, jit->process.inner_pid, &jit->process);

	if (map < 0 && jit->map >= 0)
		return op_handle_open(jit->map);
	if (map < 0) {
		op_autoclose int ours = op_handle_of_link("/tmp");

		map = find_map(ours, jit->process.pid, &jit->process);
	}
	return op_handle_open(map);
}

/* Takes the whole lines in the block that ends at @end. Returns where they begin, or 0 to stop. */
static uint64_t take_block(int fd, char *block, uint64_t end, bool ends_in_a_line,
			   struct op_jit_names *names)
{
	size_t size = OP_MIN(end, BLOCK_SIZE);

	if (op_file_pread(fd, block, size, end - size) != (ssize_t)size)
		return 0;

	const char *first = size < end ? memchr(block, '\n', size - 1) : block;
	const char *last = ends_in_a_line ? memrchr(block, '\n', size) : block + size;

	if (!first || !last || !op_jit_names_take(names, (struct op_span){ first, last - first }))
		return 0;
	return end - size + (first - block);
}

static void run_read(void *job)
{
	struct reading *reading = job;
	op_autoclose int fd = open_map(&reading->jit);
	op_autofree char *block = fd >= 0 ? malloc(BLOCK_SIZE) : NULL;
	struct stat status;

	if (!block || fstat(fd, &status))
		return;

	/* A writer that buffers stops in the middle of a name. */
	bool ends_in_a_line = status.st_size % STDIO_BUFFER_SIZE == 0;

	for (uint64_t end = status.st_size; end && status.st_size - end < OP_MAX_JIT_MAP_SIZE;) {
		end = take_block(fd, block, end, ends_in_a_line, &reading->names);
		ends_in_a_line = false;
	}
}

static void discard_reading(void *job)
{
	struct reading *reading = job;

	op_jit_close(&reading->jit);
	op_jit_names_free(&reading->names);
	free(reading);
}

void op_jit_hold(struct op_jit *jit, struct op_backoff *backoff)
{
	static const struct op_timed_call call = { run_hold, discard_reading, OP_NS_PER_S };
	struct reading *reading = jit->process.tid ? calloc(1, sizeof(*reading)) : NULL;

	if (!reading)
		return;
	reading->jit = op_jit_of(jit->process);
	if (op_timed_call_run(&call, reading, backoff)) {
		*jit = reading->jit;
		free(reading);
	}
}

void op_jit_read(const struct op_jit *jit, struct op_backoff *backoff, struct op_jit_names *names)
{
	static const struct op_timed_call call = { run_read, discard_reading, 3 * OP_NS_PER_S };
	struct reading *reading = malloc(sizeof(*reading));

	if (!reading)
		return;
	*reading = (struct reading){
		.jit = { jit->process, op_handle_copy(jit->folder), op_handle_copy(jit->map) },
		.names = *names,
	};
	*names = (struct op_jit_names){ 0 };
	if (op_timed_call_run(&call, reading, backoff)) {
		*names = reading->names;
		op_jit_close(&reading->jit);
		free(reading);
	}
}
