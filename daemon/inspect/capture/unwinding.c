// SPDX-License-Identifier: GPL-3.0-or-later
/* The unwind tables and the code of held binaries. */
#include "daemon/inspect/capture/capture.h"
#include "daemon/inspect/capture/held.h"
#include "daemon/inspect/share_calls.h"
#include "daemon/unwind/cfi.h"

/* Unwind tables in memory: of one binary, and of all. */
#define MAX_CFI_SIZE (UINT64_C(64) << 20)
#define MAX_CFI_TOTAL (UINT64_C(256) << 20)

struct cfi_job {
	int handle;
	uint64_t limit;
	struct op_cfi *cfi;
};

static struct op_cfi *load_cfi(int handle, uint64_t limit)
{
	op_autoclose int fd = op_handle_open(handle);

	return fd < 0 ? NULL : op_cfi_load(fd, limit);
}

static void run_cfi_job(void *arg)
{
	struct cfi_job *job = arg;

	job->cfi = load_cfi(job->handle, job->limit);
}

static void discard_cfi_job(void *arg)
{
	struct cfi_job *job = arg;

	op_closep(&job->handle);
	op_cfi_free(job->cfi);
	free(job);
}

static struct op_cfi *load_cfi_from_server(struct op_share *share, int handle, uint64_t limit)
{
	static const struct op_timed_call call = { run_cfi_job, discard_cfi_job, OP_NS_PER_S };
	struct cfi_job *job = calloc(1, sizeof(*job));

	if (!job)
		return NULL;
	job->handle = op_handle_copy(handle);
	job->limit = limit;
	if (!op_share_call(share, OP_CALL_BINARY, &call, job))
		return NULL;

	struct op_cfi *cfi = op_steal(job->cfi);

	discard_cfi_job(job);
	return cfi;
}

/* Any of its users will do, so that no one loses the tables by another's stall. NULL if none. */
static struct op_share *find_caller(const struct held_binary *binary)
{
	op_vec_each(user, &binary->users)
		if (binary->is_local || op_share_may_call(*user, OP_CALL_BINARY))
			return *user;
	return NULL;
}

struct op_cfi *op_capture_cfi(struct op_binary *facts)
{
	struct held_binary *binary = (struct held_binary *)facts;

	if (binary->cfi_was_sought)
		return binary->cfi;

	struct op_share *caller = find_caller(binary);

	if (!caller)
		return NULL;
	binary->cfi_was_sought = true;
	if (op_held_is_overwritten(binary))
		return NULL;

	struct op_share *payer = op_held_payer(binary, OP_POOL_UNWIND_TABLES);
	uint64_t room = op_share_room(payer, OP_POOL_UNWIND_TABLES, MAX_CFI_TOTAL);
	uint64_t limit = OP_MIN(MAX_CFI_SIZE, room);

	binary->cfi = binary->is_local ? load_cfi(binary->handle, limit)
				       : load_cfi_from_server(caller, binary->handle, limit);
	if (binary->cfi || limit == MAX_CFI_SIZE) {
		binary->cfi_payer = payer;
		op_share_take(payer, OP_POOL_UNWIND_TABLES, op_cfi_size(binary->cfi));
	} else if (binary->facts.identity.size > room &&
		   payer->used[OP_POOL_UNWIND_TABLES] > room) {
		op_share_exceed(payer, OP_POOL_UNWIND_TABLES);
	}
	return binary->cfi;
}

bool op_capture_code(struct op_binary *facts, uint64_t offset, uint8_t ret[OP_X86_LONGEST_CALL])
{
	struct held_binary *binary = (struct held_binary *)facts;

	return binary->is_local && binary->handle >= 0 &&
	       op_code_cache_read(&binary->code, binary->handle, offset, ret);
}
