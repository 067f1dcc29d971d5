// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/legacy/samples.h"

#include <byteswap.h>

#include "libutil/clock.h"

#define MAGIC "DAE\n"
#define FIRST_VERSION 0x10
#define LAST_VERSION 0x13

#define TABLE_HEADER_SIZE 32
#define NODE_SIZE 16
#define BUCKET_SIZE 4

/* The range of header sizes on any ABI. */
#define SMALLEST_HEADER 48
#define LARGEST_HEADER 96

static bool is_known(uint32_t version)
{
	return version >= FIRST_VERSION && version <= LAST_VERSION;
}

static bool is_x86_64_header(uint32_t version, size_t size)
{
	if (version == LAST_VERSION)
		return size == 72;
	return size == 88 || (size == 80 && version == FIRST_VERSION);
}

/* A table states its capacity and fills the rest of the file, which shows where it begins. */
static bool find_nodes(struct op_cursor table, struct op_cursor *ret)
{
	struct op_cursor header = op_cursor_take(&table, TABLE_HEADER_SIZE);
	uint64_t capacity = op_cursor_u32(&header), used = op_cursor_u32(&header);

	if (!used || used > capacity || table.left != capacity * (NODE_SIZE + BUCKET_SIZE))
		return false;
	op_cursor_skip(&table, NODE_SIZE); /* The first is never used. */
	*ret = op_cursor_take(&table, (used - 1) * NODE_SIZE);
	return true;
}

static struct op_error *other_abi(const char *which)
{
	return op_error_new(OP_ERR_UNSUPPORTED,
			    "it was recorded on a %s machine, and only the x86-64 ABI can be read; "
			    "convert it with OProfile's opimport",
			    which);
}

static struct op_error *read_table(struct op_cursor file, struct op_legacy_samples *ret)
{
	bool fits_another = false;

	for (size_t size = SMALLEST_HEADER; size <= LARGEST_HEADER; size += 4) {
		if (!find_nodes(op_cursor_at(file, size), &ret->nodes))
			continue;
		if (is_x86_64_header(ret->version, size))
			return NULL;
		fits_another = true;
	}
	if (fits_another)
		return other_abi("32-bit");
	return op_error_new(OP_ERR_CORRUPT, "it is damaged or cut short");
}

static void read_fields(struct op_cursor header, struct op_legacy_samples *ret)
{
	double mhz;

	ret->cpu_type = op_cursor_u32(&header);
	ret->event_code = op_cursor_u32(&header);
	op_cursor_skip(&header, 8); /* The mask and the count are in the file's name too. */
	ret->is_kernel = op_cursor_u32(&header);
	op_cursor_skip(&header, 4);
	op_cursor_copy(&header, &mhz, sizeof(mhz));
	ret->cpu_khz = mhz > 0 && mhz < 1e9 ? (uint64_t)(mhz * 1000 + 0.5) : 0;
	if (__builtin_mul_overflow(op_cursor_u64(&header), OP_NS_PER_S, &ret->mtime_ns))
		ret->mtime_ns = 0;
	ret->callee_is_kernel = op_cursor_u32(&header);
}

struct op_error *op_legacy_parse_samples(const void *bytes, size_t size,
					 struct op_legacy_samples *ret)
{
	struct op_cursor header = op_cursor_of(bytes, size);
	const void *magic = op_cursor_bytes(&header, strlen(MAGIC));

	ret->version = op_cursor_u32(&header);
	if (header.failed || !magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return op_error_new(OP_ERR_CORRUPT, "it is damaged, or not a sample file");
	if (is_known(bswap_32(ret->version)))
		return other_abi("big-endian");
	if (!is_known(ret->version))
		return op_error_new(
			OP_ERR_UNSUPPORTED,
			"it is of format %#x, and only %#x to %#x (OProfile 0.9 to 1.4) "
			"can be read",
			ret->version, FIRST_VERSION, LAST_VERSION);
	read_fields(header, ret);
	return read_table(op_cursor_of(bytes, size), ret);
}

bool op_legacy_next_entry(struct op_legacy_samples *samples, uint64_t *ret_key, uint32_t *ret_count)
{
	struct op_cursor node = op_cursor_take(&samples->nodes, NODE_SIZE);

	*ret_key = op_cursor_u64(&node);
	*ret_count = op_cursor_u32(&node);
	return !node.failed;
}
