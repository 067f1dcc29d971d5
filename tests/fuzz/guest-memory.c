// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A guest: a word of flags, CR3, the system-call entry, and the stack and frame pointers; then
 * eight frames, each as eight entries that repeat; then the frames from 512 on, in full.
 */
#include "daemon/inspect/linux_guest/kernel/kernel.h"
#include "daemon/inspect/linux_guest/stacks/frames.h"
#include "libutil/cursor.h"
#include "tests/fuzz/harness/fuzz.h"

#define NR_PATTERNS 8
#define PATTERN_SIZE 64
#define FIRST_FULL_FRAME 512
/* Five for each 2 MB, of the gigabyte in which a kernel may begin and of the 102 MB after that. */
#define MAX_CALLS (5 * (512 + 51 + 1))
/* After these the guest is gone, which keeps a run short. */
#define MAX_PAGES 24

struct guest {
	struct op_cursor patterns, rest;
	unsigned calls, pages;
};

static bool read_frame(const struct guest *guest, uint64_t frame, uint8_t *page)
{
	if (frame < NR_PATTERNS) {
		for (size_t at = 0; at < OP_GUEST_PAGE_SIZE; at += PATTERN_SIZE)
			memcpy(page + at, guest->patterns.at + frame * PATTERN_SIZE, PATTERN_SIZE);
		return true;
	}

	struct op_cursor bytes =
		op_cursor_at(guest->rest, (frame - FIRST_FULL_FRAME) * OP_GUEST_PAGE_SIZE);

	memset(page, 0, OP_GUEST_PAGE_SIZE);
	op_cursor_copy(&bytes, page, OP_MIN(bytes.left, OP_GUEST_PAGE_SIZE));
	return !bytes.failed;
}

static size_t read_frames(void *arg, const uint64_t *frames, size_t count, void *pages)
{
	struct guest *guest = arg;
	size_t done = 0;

	FUZZ_CHECK(++guest->calls <= MAX_CALLS);
	while (done < count && guest->pages++ < MAX_PAGES &&
	       read_frame(guest, frames[done], (uint8_t *)pages + done * OP_GUEST_PAGE_SIZE))
		done++;
	return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const pv_names[] = { "xen_entry_SYSCALL_64", NULL };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	struct guest guest = { .rest = op_cursor_of(data, size) };
	uint64_t flags = op_cursor_u64(&guest.rest), cr3 = op_cursor_u64(&guest.rest);
	struct op_guest_space space = { { read_frames, &guest }, { cr3, flags & 1, flags & 2 } };
	struct op_guest_entry entry = { op_cursor_u64(&guest.rest),
					.names = flags & 2 ? pv_names : NULL };
	uint64_t sp = op_cursor_u64(&guest.rest), bp = op_cursor_u64(&guest.rest);
	uint64_t callers[4];

	guest.patterns = op_cursor_take(&guest.rest, NR_PATTERNS * PATTERN_SIZE);
	if (guest.rest.failed)
		return 0;
	FUZZ_CHECK(op_guest_walk_frames(&space, sp, bp, callers, OP_ARRAY_SIZE(callers)) <=
		   OP_ARRAY_SIZE(callers));
	guest.calls = guest.pages = 0;
	if (!op_failed(op_guest_find_kernel(&space, entry, &(struct op_guest_landmarks){ 0 },
					    &kernel)))
		FUZZ_CHECK(!op_guest_place_kernel(entry, kernel, kernel));
	return 0;
}
