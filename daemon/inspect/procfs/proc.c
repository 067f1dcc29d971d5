// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/proc.h"

#include <sys/sysmacros.h>

#include "libutil/task_stat.h"

#define MAX_FILE_SIZE (64 << 20)
#define PF_FORKNOEXEC 0x00000040
#define PF_KTHREAD 0x00200000

struct proc_path {
	char text[96];
};

static struct proc_path path_of(uint32_t tid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%u/%s", tid, name);
	return path;
}

int op_proc_open(uint32_t tid, const char *name)
{
	return open(path_of(tid, name).text, O_RDONLY | O_CLOEXEC);
}

bool op_proc_read(uint32_t tid, const char *name, struct op_buffer *out)
{
	op_autoclose int fd = op_proc_open(tid, name);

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
	struct op_proc_stat stat = { 0 };
	uint64_t flags;

	if (!open || !close || close < open)
		return false;
	memcpy(stat.comm, open + 1, OP_MIN(close - open - 1, OP_COMM_SIZE - 1));
	if (!parse_id(op_stat_field(text, OP_STAT_PARENT), &stat.parent) ||
	    !parse_id(op_stat_field(text, OP_STAT_THREADS), &stat.nr_threads) ||
	    !op_stat_number(text, OP_STAT_FLAGS, &flags) ||
	    !op_stat_number(text, OP_STAT_START_TIME, &stat.start_ticks))
		return false;
	stat.is_zombie = op_span_is(op_stat_field(text, OP_STAT_STATE), "Z");
	stat.is_kernel_thread = flags & PF_KTHREAD;
	stat.is_unchanged_fork = flags & PF_FORKNOEXEC;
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

static bool parse_map(struct op_span line, bool only_code, char path[PATH_MAX],
		      struct op_proc_map *ret)
{
	struct op_span range, access, offset, device, inode;
	struct op_raw_map map = { .path = path };
	uint64_t major, minor;

	if (!op_next_word(&line, &range) || !op_next_word(&line, &access) || access.size != 4 ||
	    (only_code && access.at[2] != 'x'))
		return false;
	if (!op_next_word(&line, &offset) || !op_next_word(&line, &device) ||
	    !op_next_word(&line, &inode) || !parse_hex_pair(range, '-', &map.start, &map.end) ||
	    !op_span_number(offset, 16, &map.offset) ||
	    !parse_hex_pair(device, ':', &major, &minor) ||
	    !op_span_number(inode, 10, &map.inode) || map.start >= map.end)
		return false;
	map.device = makedev(major, minor);
	unescape_path(line, path);
	*ret = (struct op_proc_map){ map, access.at[2] == 'x',
				     access.at[1] == 'w' || access.at[3] == 's' };
	return true;
}

static bool next_map(struct op_span *rest, bool only_code, char path[PATH_MAX],
		     struct op_proc_map *ret)
{
	/* Not by lines: a carriage return at the end belongs to the path. */
	for (struct op_span line; op_next_field(rest, '\n', &line);)
		if (parse_map(line, only_code, path, ret))
			return true;
	return false;
}

bool op_proc_next_map(struct op_span *rest, char path[PATH_MAX], struct op_raw_map *ret)
{
	struct op_proc_map shown;

	if (!next_map(rest, true, path, &shown))
		return false;
	*ret = shown.map;
	return true;
}

bool op_proc_next_any_map(struct op_span *rest, char path[PATH_MAX], struct op_proc_map *ret)
{
	return next_map(rest, false, path, ret);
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
