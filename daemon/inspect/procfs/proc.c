// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/proc.h"

#include <sys/sysmacros.h>

#include "libutil/clock.h"

#define MAX_FILE_SIZE (64 << 20)
#define PF_KTHREAD 0x00200000

/* As proc(5) numbers them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
};

struct proc_path {
	char text[96];
};

static struct proc_path path_of(uint32_t tid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%u/%s", tid, name);
	return path;
}

bool op_proc_read(uint32_t tid, const char *name, struct op_buffer *out)
{
	op_autoclose int fd = open(path_of(tid, name).text, O_RDONLY | O_CLOEXEC);

	op_buffer_resize(out, 0);
	return fd >= 0 && !op_failed(op_file_read_fd(fd, name, MAX_FILE_SIZE, out));
}

bool op_proc_link(uint32_t tid, const char *name, char ret[PATH_MAX])
{
	ssize_t size = readlink(path_of(tid, name).text, ret, PATH_MAX - 1);

	ret[OP_MAX(size, 0)] = '\0';
	return size > 0;
}

static bool parse_id(struct op_span word, uint32_t *ret)
{
	uint64_t value;

	if (!op_span_number(word, 10, &value) || value > UINT32_MAX)
		return false;
	*ret = value;
	return true;
}

bool op_proc_next_id(DIR *listing, uint32_t *ret)
{
	for (const char *name; listing && (name = op_folder_next(listing));)
		if (parse_id(op_span_of(name), ret))
			return true;
	return false;
}

/*
 * To a worker's name /proc adds the work that it did last, as in "kworker/0:1-events". That says
 * nothing of later samples. A rescuer, "kworker/R-writeback", serves one queue for good.
 */
static void drop_latest_work(char *comm)
{
	struct op_span rest = op_span_of(comm);

	if (op_span_eat(&rest, "kworker/") && !op_span_eat(&rest, "R-"))
		comm[strcspn(comm, "+-")] = '\0';
}

bool op_proc_parse_stat(struct op_span text, struct op_proc_stat *ret)
{
	/* The name may hold anything, brackets included. */
	const char *open = memchr(text.at, '(', text.size);
	const char *close = memrchr(text.at, ')', text.size);
	struct op_span fields[STAT_START_TIME + 1];
	struct op_proc_stat stat = { 0 };
	uint64_t flags;

	if (!open || !close || close < open)
		return false;
	memcpy(stat.comm, open + 1, OP_MIN(close - open - 1, OP_COMM_SIZE - 1));

	struct op_span rest = { close + 1, text.at + text.size - close - 1 };

	for (size_t i = STAT_STATE; i <= STAT_START_TIME; i++)
		if (!op_next_word(&rest, &fields[i]))
			return false;
	if (!parse_id(fields[STAT_PARENT], &stat.parent) ||
	    !parse_id(fields[STAT_THREADS], &stat.nr_threads) ||
	    !op_span_number(fields[STAT_FLAGS], 10, &flags) ||
	    !op_span_number(fields[STAT_START_TIME], 10, &stat.start_ticks))
		return false;
	stat.is_zombie = op_span_is(fields[STAT_STATE], "Z");
	stat.is_kernel_thread = flags & PF_KTHREAD;
	if (stat.is_kernel_thread)
		drop_latest_work(stat.comm);
	*ret = stat;
	return true;
}

static bool next_id(struct op_span *rest, uint32_t *ret)
{
	struct op_span word;

	return op_next_word(rest, &word) && parse_id(word, ret);
}

bool op_proc_parse_status(struct op_span text, struct op_proc_status *ret)
{
	struct op_proc_status status = { 0 };
	bool has_user = false;

	for (struct op_span line; op_next_line(&text, &line);) {
		if (op_span_eat(&line, "Uid:"))
			has_user = next_id(&line, &status.real_user) &&
				   next_id(&line, &status.effective_user);
		/* The second comes later, if at all, and ends with the innermost namespace. */
		else if (op_span_eat(&line, "Tgid:") || op_span_eat(&line, "NStgid:"))
			while (next_id(&line, &status.inner_pid))
				continue;
	}
	if (!has_user || !status.inner_pid)
		return false;
	*ret = status;
	return true;
}

bool op_proc_read_status(uint32_t tid, struct op_proc_status *ret)
{
	op_autobuffer struct op_buffer text = { 0 };

	return op_proc_read(tid, "status", &text) &&
	       op_proc_parse_status(op_buffer_span(&text), ret);
}

static bool parse_hex_pair(struct op_span word, char separator, uint64_t *first, uint64_t *second)
{
	struct op_span head;

	return op_next_field(&word, separator, &head) && op_span_number(head, 16, first) &&
	       op_span_number(word, 16, second);
}

static void unescape_path(struct op_span text, char path[PATH_MAX])
{
	size_t size = 0;

	while (op_span_eat(&text, " "))
		continue;
	while (text.size && size < PATH_MAX - 1) {
		if (*text.at == '\\' && op_span_eat(&text, "\\012")) {
			path[size++] = '\n';
		} else {
			path[size++] = *text.at++;
			text.size--;
		}
	}
	path[size] = '\0';
}

static bool parse_map(struct op_span line, char path[PATH_MAX], struct op_raw_map *ret)
{
	struct op_span range, access, offset, device, inode;
	struct op_raw_map map = { .path = path };
	uint64_t major, minor;

	if (!op_next_word(&line, &range) || !op_next_word(&line, &access) || access.size != 4 ||
	    access.at[2] != 'x')
		return false;
	if (!op_next_word(&line, &offset) || !op_next_word(&line, &device) ||
	    !op_next_word(&line, &inode) || !parse_hex_pair(range, '-', &map.start, &map.end) ||
	    !op_span_number(offset, 16, &map.offset) ||
	    !parse_hex_pair(device, ':', &major, &minor) ||
	    !op_span_number(inode, 10, &map.inode) || map.start >= map.end)
		return false;
	map.device = makedev(major, minor);
	unescape_path(line, path);
	*ret = map;
	return true;
}

bool op_proc_next_map(struct op_span *rest, char path[PATH_MAX], struct op_raw_map *ret)
{
	/* Not by lines: a carriage return at the end belongs to the path. */
	for (struct op_span line; op_next_field(rest, '\n', &line);)
		if (parse_map(line, path, ret))
			return true;
	return false;
}

bool op_proc_parse_cgroup(struct op_span text, struct op_span *ret)
{
	bool found = false;

	for (struct op_span line, number; op_next_line(&text, &line);) {
		if (!op_next_field(&line, ':', &number))
			continue;
		if (op_span_eat(&line, ":") ? !found || !op_span_is(line, "/")
					    : op_span_eat(&line, "name=systemd:")) {
			*ret = line;
			found = true;
		}
	}
	return found;
}

bool op_proc_parse_busy_ticks(struct op_span text, uint64_t *ret)
{
	/* Later columns are time that a hypervisor took, or repeat a part of the first two. */
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IO_WAIT,
		IRQ,
		SOFT_IRQ,
		NR_COLUMNS
	};
	struct op_span line, word;
	uint64_t sum = 0, ticks;

	if (!op_next_line(&text, &line) || !op_span_eat(&line, "cpu "))
		return false;
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (!op_next_word(&line, &word) || !op_span_number(word, 10, &ticks))
			return false;
		if (column != IDLE && column != IO_WAIT && __builtin_add_overflow(sum, ticks, &sum))
			return false;
	}
	*ret = sum;
	return true;
}

uint64_t op_proc_busy_ns(void)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t ticks;

	if (op_failed(op_file_read(AT_FDCWD, "/proc/stat", MAX_FILE_SIZE, &text)) ||
	    !op_proc_parse_busy_ticks(op_buffer_span(&text), &ticks))
		return 0;
	return ticks * (OP_NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* The first three groups of digits of a random UUID. */
uint64_t op_proc_boot_id(void)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t id = 0, group;

	if (op_failed(op_file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &text)))
		return 0;

	struct op_span rest = op_buffer_span(&text), digits;

	for (int i = 0; i < 3 && op_next_field(&rest, '-', &digits); i++)
		if (op_span_number(digits, 16, &group))
			id = id << 16 | group;
	return id;
}
