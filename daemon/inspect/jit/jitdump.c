// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/jitdump.h"

#include "libutil/cursor.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define PREFIX_SIZE 16
#define FLAG_CPU_TIMES 1
/* A head that goes beyond these is taken for other bytes. */
#define MAX_TYPE 255
#define MAX_RECORD_SIZE (64 << 20)
/* What is_surely_load() reads. */
#define LOAD_MARK_SIZE 24

enum record_type {
	CODE_LOAD = 0,
	CODE_MOVE = 1,
};

static void parse_header(struct op_jitdump *dump, struct op_cursor header)
{
	uint32_t magic = op_cursor_u32(&header);
	uint32_t version = op_cursor_u32(&header);
	uint32_t size = op_cursor_u32(&header);

	op_cursor_skip(&header, 8); /* the machine, and padding */
	dump->pid = op_cursor_u32(&header);
	op_cursor_skip(&header, 8); /* a time, for which V8 uses a clock of its own */
	dump->has_cpu_times = op_cursor_u64(&header) & FLAG_CPU_TIMES;
	if (header.failed)
		return;
	if (magic != MAGIC || size < HEADER_SIZE)
		dump->damage = "it does not begin with a jitdump's header";
	else if (version > 2)
		dump->damage = "it is of a later version than 2";
	else
		dump->offset = size;
}

/* The format names no clock. The two in use are decades apart, so the time itself tells which. */
static struct op_jit_code date(struct op_jitdump *dump, const struct op_jitdump_clock *clock,
			       uint64_t time)
{
	const uint64_t readings[] = { time, time - clock->realtime_ns };

	for (size_t i = 0; i < OP_ARRAY_SIZE(readings) && !dump->has_cpu_times; i++) {
		uint64_t ns = readings[i];

		if (ns <= clock->born_ns || ns > clock->written.latest_ns)
			continue;
		dump->dated_ns = OP_MAX(dump->dated_ns, ns);
		return (struct op_jit_code){ .when = { ns, ns }, .is_dated = true };
	}
	return (struct op_jit_code){ .when = clock->written };
}

static bool add(struct op_jit_history *history, struct op_jit_code code, uint64_t start,
		uint64_t size, struct op_span name)
{
	code.name = (struct op_code_name){ .start = start, .end = start + size };
	return op_jit_history_add(history, code, name);
}

static bool parse_load(struct op_cursor *body, struct op_jit_code code,
		       struct op_jit_history *history)
{
	uint64_t start = op_cursor_u64(body);
	uint64_t size = op_cursor_u64(body);

	op_cursor_skip(body, 8); /* its serial number */
	return body->failed || add(history, code, start, size,
				   (struct op_span){ (const char *)body->at, body->left });
}

static bool parse_move(struct op_cursor *body, struct op_jit_code code,
		       struct op_jit_history *history)
{
	uint64_t from = op_cursor_u64(body);
	uint64_t to = op_cursor_u64(body);
	uint64_t size = op_cursor_u64(body);
	const struct op_jit_when now = { UINT64_MAX, UINT64_MAX };
	const struct op_jit_code *moved = op_jit_history_find(history, from, now).code;
	struct op_span name =
		op_span_of(moved && moved->name.start == from ? moved->name.text : "");

	return body->failed || (add(history, code, from, size, op_span_of("")) &&
				add(history, code, to, size, name));
}

/* False when out of memory. */
static bool parse_record(struct op_jitdump *dump, uint32_t type, struct op_cursor body,
			 const struct op_jitdump_clock *clock, uint64_t time,
			 struct op_jit_history *history)
{
	if (type != CODE_LOAD && type != CODE_MOVE)
		return true;

	uint32_t pid = op_cursor_u32(&body);

	/* A forked child that still has the file open describes its own memory. */
	if (pid && dump->pid && pid != dump->pid)
		return true;
	op_cursor_skip(&body, 12); /* the tid, and an address that is given again */

	const struct op_jit_code code = date(dump, clock, time);

	if (code.is_dated && code.when.latest_ns <= dump->repeated_ns)
		return true;
	return (type == CODE_LOAD ? parse_load : parse_move)(&body, code, history);
}

/* A load stands out among other bytes: it has the pid, and then one address twice. */
static bool is_surely_load(const struct op_jitdump *dump, uint32_t type, struct op_cursor body)
{
	uint32_t pid = op_cursor_u32(&body);

	op_cursor_skip(&body, 4); /* the tid */

	uint64_t address = op_cursor_u64(&body);

	return type == CODE_LOAD && pid == dump->pid && address && address == op_cursor_u64(&body);
}

bool op_jitdump_parse(struct op_jitdump *dump, struct op_span bytes,
		      const struct op_jitdump_clock *clock, struct op_jit_history *history)
{
	const struct op_cursor all = op_cursor_of(bytes.at, bytes.size);
	const uint64_t start = dump->offset;

	if (!dump->offset)
		parse_header(dump, all);
	while (dump->offset && !dump->damage) {
		struct op_cursor record = op_cursor_at(all, dump->offset - start);
		uint32_t type = op_cursor_u32(&record);
		uint32_t size = op_cursor_u32(&record);
		uint64_t time = op_cursor_u64(&record);

		/* Zeros are room that the runtime has set aside. */
		if (record.failed || (!type && !size && !time && !dump->is_adrift))
			break;
		if (dump->is_adrift && record.left < LOAD_MARK_SIZE)
			break;
		if (type > MAX_TYPE || size < PREFIX_SIZE || size > MAX_RECORD_SIZE ||
		    (dump->is_adrift && !is_surely_load(dump, type, record))) {
			dump->is_adrift = dump->has_skipped = true;
			dump->repeated_ns = dump->dated_ns;
			dump->offset++;
			continue;
		}
		dump->is_adrift = false;

		struct op_cursor body =
			op_cursor_take(&record, OP_MIN(size, OP_JITDUMP_HEAD_SIZE) - PREFIX_SIZE);

		if (body.failed)
			break;
		if (!parse_record(dump, type, body, clock, time, history))
			return false;
		dump->offset += size;
	}
	return true;
}
