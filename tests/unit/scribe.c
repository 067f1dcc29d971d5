// SPDX-License-Identifier: GPL-3.0-or-later
/* The scribe's queue, behind a sync that hangs for as long as the test likes. */
#include "tests/unit/unit.h"

#include <poll.h>

#include "daemon/pipeline/scribe.h"
#include "libop/store/reader.h"
#include "libop/store/tally.h"
#include "tests/unit/random_slice.h"

#define NR_SLICES 40
#define GATE "gate"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct op_error *__wrap_op_writer_sync(struct op_writer *writer);

struct op_error *__wrap_op_writer_sync(struct op_writer *writer)
{
	(void)writer;
	while (access(GATE, F_OK))
		usleep(1000);
	return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static uint64_t stored_in(const struct op_slice *slice)
{
	return op_slice_tally(slice).of[OP_STORED];
}

static struct op_error *add_stored(void *sum, const struct op_slice *slice)
{
	*(uint64_t *)sum += stored_in(slice);
	return NULL;
}

static bool has_receipt(const struct op_scribe *scribe)
{
	return poll(&(struct pollfd){ op_scribe_fd(scribe), POLLIN, 0 }, 1, 0) == 1;
}

static void slices_beyond_the_bound_fail_and_none_goes_uncounted(void **state)
{
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(op_scribe_closep) struct op_scribe *scribe = NULL;
	op_cleanup(op_slice_freep) struct op_slice *waiting = op_slice_new();
	uint64_t given = 0, written = 0, failed = 0, on_disk = 0;

	assert_int_equal(chdir(*state), 0);
	assert_ok(op_session_open(*state, NULL, &session));
	assert_ok(op_scribe_open(session, (struct op_retention){ 0 }, 50000, NULL, &scribe));
	assert_ok(op_scribe_order(scribe, (struct op_order){ .kind = OP_ORDER_SYNC }));
	for (int n = 1; n <= NR_SLICES; n++) {
		op_cleanup(op_slice_freep) struct op_slice *slice = random_timed_slice(n, 8);

		given += stored_in(slice);
		assert_ok(op_scribe_order(scribe,
					  (struct op_order){ OP_ORDER_APPEND, .slice = slice }));
	}
	assert_false(has_receipt(scribe));
	assert_ok(op_scribe_add_waiting(scribe, waiting));
	assert_int_equal(stored_in(waiting), given);

	close(creat(GATE, 0600));
	for (struct op_receipt receipt; op_scribe_collect(scribe, true, &receipt);) {
		if (receipt.sums)
			*(receipt.err ? &failed : &written) += stored_in(receipt.sums);
		if (receipt.err)
			assert_fails(receipt.err, OP_ERR_LIMIT, "is so slow that");
		op_slice_free(receipt.sums);
	}
	assert_false(has_receipt(scribe));
	assert_true(written > 0 && failed > 0);
	assert_int_equal(written + failed, given);
	assert_ok(op_profile_query(
		"samples/current",
		&(struct op_query){ { &OP_ALL_TIME, 1 }, .detail = OP_DETAIL_THREADS }, NULL,
		add_stored, &on_disk));
	assert_int_equal(on_disk, written);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(slices_beyond_the_bound_fail_and_none_goes_uncounted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
