// SPDX-License-Identifier: GPL-3.0-or-later
/* A binary's unwind tables, applied to a stack of the same bytes. */
#include "daemon/unwind/unwind.h"

#include <sys/mman.h>

#include "libutil/file.h"
#include "tests/fuzz/harness/fuzz.h"

#define DEPTH 16

struct code {
	struct op_cfi *cfi;
	const uint8_t *bytes;
	size_t size;
};

static bool find_rule(void *arg, uint64_t address, const struct op_rule **ret)
{
	const struct code *code = arg;

	*ret = op_cfi_find(code->cfi, address % code->size);
	return true;
}

static bool read_call(void *arg, uint64_t return_address, uint8_t ret[OP_X86_LONGEST_CALL])
{
	const struct code *code = arg;
	struct op_cursor in =
		op_cursor_at(op_cursor_of(code->bytes, code->size), return_address % code->size);

	op_cursor_copy(&in, ret, OP_X86_LONGEST_CALL);
	return !in.failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_autoclose int fd = memfd_create("binary", MFD_CLOEXEC);

	FUZZ_CHECK(fd >= 0 && op_file_write(fd, data, size));

	struct code code = { op_cfi_load(fd, 1 << 20), data, size };

	for (uint64_t ip = 0; code.cfi && ip < OP_MIN(size, 512); ip++) {
		const uint64_t bp_sp_ip[] = { 64, 0, ip };
		const struct op_user_state state = { ip % 4 != 0, 7 << 6, bp_sp_ip,
						     data,	  size,	  { 0 } };
		const uint64_t addresses[] = { ip, ip + 5, ip * 3 };
		const struct op_chain chain = { OP_MODE_USER, ip % 5 % 4, addresses };
		struct op_unwound unwound;

		op_unwind(&(struct op_unwind_request){ &state, chain, ip % 2, DEPTH },
			  &(struct op_rule_lookup){ find_rule, &code, read_call }, &unwound);
		FUZZ_CHECK(unwound.depth >= 1 && unwound.depth <= DEPTH);
		FUZZ_CHECK(unwound.addresses[0] == ip);
	}
	FUZZ_CHECK(op_cfi_size(code.cfi) <= 1 << 20);
	op_cfi_free(code.cfi);
	return 0;
}
