// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/log.h"

#include <errno.h>
#include <sys/stat.h>

#include "daemon/inspect/jit/perf_map.h"
#include "libutil/clock.h"
#include "libutil/file.h"

#define BLOCK_SIZE (128 << 10)
#define STDIO_BUFFER_SIZE 4096
#define WINDOW_SIZE UINT64_C(4096)
#define MAX_MAP_SIZE ((uint64_t)OP_MAX_JIT_MAP_MIB << 20)
/* How long a runtime may take to write all of its map anew. */
#define EDITION_NS OP_NS_PER_S
/* About what it takes to read a byte, and to take in a line or a record. */
#define BYTE_WORK_NS 1
#define CODE_WORK_NS 400

struct pass {
	struct op_jit_log *log;
	const struct op_jit_reading *reading;
	int fd;
	uint64_t size;
	struct op_jit_when when; /* of what is new */
	char *block;
	uint64_t work_limit_ns;
};

/* The bytes from @offset on, up to @most and the file's size. Empty at the end or on failure. */
static struct op_span read_at(const struct pass *pass, uint64_t offset, size_t most)
{
	ssize_t size = offset < pass->size
			       ? op_file_pread(pass->fd, pass->block,
					       OP_MIN(pass->size - offset, most), offset)
			       : 0;

	return (struct op_span){ pass->block, OP_MAX(size, 0) };
}

/* Of both ends of the file's first @size bytes. */
static uint64_t fingerprint_of(const struct pass *pass, uint64_t size)
{
	size_t window = OP_MIN(size, WINDOW_SIZE);
	struct op_span bytes = read_at(pass, 0, window);
	uint64_t hash = op_hash_bytes(0, bytes.at, bytes.size);

	bytes = read_at(pass, size - window, window);
	return op_hash_bytes(hash, bytes.at, bytes.size);
}

static bool is_written_anew(const struct pass *pass, const struct stat *status)
{
	const struct op_jit_log *log = pass->log;

	if (!log->size)
		return false;
	if (status->st_ino != log->inode || pass->size < log->size)
		return true;
	/* Something was written, and the fingerprint does not cover the middle. */
	if (pass->size == log->size && pass->size > 2 * WINDOW_SIZE &&
	    op_timespec_ns(status->st_mtim) != log->modified_ns)
		return pass->reading->format == OP_JIT_MAP;
	return fingerprint_of(pass, log->size) != log->fingerprint;
}

/* A file's time is that of the kernel's last tick, if its file system has our clock at all. */
static struct op_jit_when date_change(const struct op_jit_log *log, const struct stat *status)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	uint64_t stamp = op_timespec_ns(status->st_mtim) - op_realtime_of(0);
	struct timespec tick;

	if (clock_getres(CLOCK_REALTIME_COARSE, &tick) || !status->st_mtim.tv_nsec || stamp > now ||
	    stamp + 2 * op_timespec_ns(tick) < log->seen_ns)
		return (struct op_jit_when){ log->seen_ns, now };
	return (struct op_jit_when){ stamp, OP_MIN(stamp + 2 * op_timespec_ns(tick), now) };
}

/* A writer that buffers stops at a multiple of its buffer's size, and holds back the rest. */
static bool is_buffered(uint64_t size)
{
	return size && size % STDIO_BUFFER_SIZE == 0;
}

static bool make_room(const struct pass *pass)
{
	struct op_jit_history *history = &pass->log->history;

	if (history->size <= pass->reading->room)
		return true;

	/* What is kept is taken in anew. */
	bool ok = op_jit_history_trim(history, pass->reading->room);

	pass->log->work_ns += history->codes.count * CODE_WORK_NS;
	return ok;
}

/* For when lines are skipped, which may have replaced any of what we know. */
static void forget_all(const struct pass *pass)
{
	op_jit_history_free(&pass->log->history);
	pass->log->history.gap_ns = pass->when.latest_ns;
}

static size_t count_lines(struct op_span text)
{
	size_t count = 0;

	for (struct op_span line; op_next_field(&text, '\n', &line);)
		count++;
	return count;
}

static bool read_map(const struct pass *pass)
{
	struct op_jit_log *log = pass->log;
	bool is_within_line = log->is_behind && log->is_within_line;

	if (pass->size - log->offset > MAX_MAP_SIZE) {
		forget_all(pass);
		log->offset = pass->size - MAX_MAP_SIZE;
		is_within_line = true;
	}
	for (log->is_behind = false; !log->is_behind;) {
		struct op_span text = read_at(pass, log->offset, BLOCK_SIZE);
		const char *last = memrchr(text.at, '\n', text.size);
		struct op_span skipped;

		if (!last && text.size < BLOCK_SIZE)
			return true;
		if (last)
			text.size = last + 1 - text.at;
		log->offset += text.size;
		log->work_ns += text.size * BYTE_WORK_NS + count_lines(text) * CODE_WORK_NS;
		if (is_within_line)
			op_next_field(&text, '\n', &skipped);
		log->is_within_line = is_within_line = !last;
		if (!op_perf_map_parse(text, pass->when, &log->history) || !make_room(pass))
			return false;
		log->is_behind = log->work_ns >= pass->work_limit_ns && log->offset < pass->size;
	}
	return true;
}

/* It is read again if it grows. */
static bool take_last_line(const struct pass *pass)
{
	struct op_jit_log *log = pass->log;

	if (!pass->reading->takes_last_line || log->has_taken_last_line || log->is_behind ||
	    is_buffered(pass->size))
		return true;
	log->has_taken_last_line = true;
	return op_perf_map_parse(read_at(pass, log->offset, BLOCK_SIZE), pass->when, &log->history);
}

static bool read_dump(const struct pass *pass)
{
	struct op_jit_log *log = pass->log;
	const uint64_t limit_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) + pass->reading->cpu_ns;
	const struct op_jitdump_clock clock = {
		.born_ns = pass->reading->born_ns,
		.realtime_ns = op_realtime_of(0),
		.written = { pass->when.earliest_ns, op_clock_ns(CLOCK_MONOTONIC) },
	};

	do {
		uint64_t offset = log->dump.offset;
		size_t known = log->history.codes.count;
		struct op_span bytes = read_at(pass, offset, BLOCK_SIZE);

		if (!op_jitdump_parse(&log->dump, bytes, &clock, &log->history))
			return false;
		log->work_ns += bytes.size * BYTE_WORK_NS +
				(log->history.codes.count - known) * CODE_WORK_NS;
		if (!make_room(pass))
			return false;
		log->is_behind = log->dump.offset != offset;
	} while (log->is_behind && log->work_ns < pass->work_limit_ns &&
		 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) < limit_ns);
	return true;
}

/* Whether just one line has been added to a map since it was last read. */
static bool has_one_more_line(const struct pass *pass)
{
	const struct op_jit_log *log = pass->log;

	if (pass->reading->format != OP_JIT_MAP || !log->size || log->offset != log->size ||
	    pass->size - log->size > BLOCK_SIZE)
		return false;

	struct op_span added = read_at(pass, log->size, BLOCK_SIZE), line;

	return op_next_line(&added, &line) && !added.size;
}

/* Works out from when on the new part of the file may hold, and notes the change. */
static bool take_change(struct pass *pass, const struct stat *status, bool is_anew)
{
	struct op_jit_log *log = pass->log;
	const struct op_jit_when change = date_change(log, status);

	pass->when = (struct op_jit_when){ log->seen_ns, change.latest_ns };
	/* A new edition, like a full buffer, tells what has happened since the write before. */
	if (is_anew || is_buffered(log->size))
		pass->when.earliest_ns = log->written.earliest_ns;
	else if (has_one_more_line(pass))
		pass->when.earliest_ns = change.earliest_ns;
	if (is_anew && log->is_behind && pass->reading->format == OP_JIT_MAP)
		forget_all(pass);
	if (is_anew) {
		log->is_within_line = false;
		log->edition = pass->when;
		log->offset = 0;
		log->dump = (struct op_jitdump){ 0 };
	}
	log->complete_ns = change.earliest_ns;
	if (log->edition.latest_ns && change.earliest_ns < log->edition.latest_ns + EDITION_NS)
		pass->when.earliest_ns = log->complete_ns = log->edition.earliest_ns;
	log->written = change;
	log->has_taken_last_line = false;
	log->inode = status->st_ino;
	log->size = pass->size;
	log->modified_ns = op_timespec_ns(status->st_mtim);
	log->fingerprint = fingerprint_of(pass, pass->size);
	return !is_anew || op_jit_history_begin_edition(&log->history, pass->when);
}

bool op_jit_log_read(struct op_jit_log *log, int fd, const struct op_jit_reading *reading)
{
	uint64_t began_ns = op_clock_ns(CLOCK_MONOTONIC);
	op_autofree char *block = malloc(BLOCK_SIZE);
	struct stat status;

	if (!block || fstat(fd, &status))
		return false;

	struct pass pass = { log,
			     reading,
			     fd,
			     status.st_size,
			     log->written,
			     block,
			     log->work_ns + OP_MIN(reading->work_ns, UINT64_MAX - log->work_ns) };
	bool is_anew = is_written_anew(&pass, &status);
	bool ok = (!is_anew && pass.size == log->size) || take_change(&pass, &status, is_anew);

	/* What the last reading left over may be older than the file's last change. */
	if (log->is_behind)
		pass.when.earliest_ns =
			OP_MIN(pass.when.earliest_ns,
			       reading->format == OP_JIT_MAP ? log->behind_ns : log->seen_ns);
	log->behind_ns = pass.when.earliest_ns;
	if (reading->format == OP_JIT_MAP)
		ok = ok && read_map(&pass) && take_last_line(&pass);
	else
		ok = ok && read_dump(&pass);
	if (!ok) {
		errno = ENOMEM;
		return false;
	}
	if (log->dump.dated_ns)
		log->complete_ns = log->dump.dated_ns;
	if (!log->is_behind && !log->dump.damage)
		log->seen_ns = began_ns;
	log->seen_ns = OP_MAX(log->seen_ns, log->dump.dated_ns);
	return true;
}
