// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/memory/memory.h"

#include "libutil/clock.h"
#include "libutil/cursor.h"
#include "libutil/map.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define MAX_MAPPED 1024
#define MAX_RENEWED (MAX_MAPPED / 2)
#define PAGES_PER_COPY 256

/* A mapping's cost is judged by the fastest, since a guest can slow some down. */
#define SLOW_TO_FAST 4
#define MIN_MAPPING_NS 20000

struct mapped_page {
	uint64_t frame;
	const uint8_t *bytes;
	bool is_reused; /* it was read again, since it was first read or the last trim */
};

/* What one call to the VMM has mapped. */
struct run {
	const void *start;
	size_t count;
};

struct op_guest_memory {
	struct op_guest_ref guest;
	struct op_page_root kernel_root;
	int64_t allowance_ns;
	uint64_t fastest_mapping_ns; /* 0 before the first */
	uint64_t failures;

	struct op_map by_frame;
	size_t nr_pages, nr_runs;
	struct mapped_page pages[MAX_MAPPED]; /* the oldest first */
	struct run runs[MAX_MAPPED];
};

struct op_guest_memory *op_guest_memory_new(const struct op_guest_ref *guest,
					    struct op_page_root kernel_root)
{
	struct op_guest_memory *memory = calloc(1, sizeof(*memory));

	if (memory) {
		memory->guest = *guest;
		memory->kernel_root = kernel_root;
	}
	return memory;
}

void op_guest_memory_free(struct op_guest_memory *memory)
{
	if (memory)
		op_guest_memory_unmap(memory);
	free(memory);
}

int64_t op_guest_memory_allow(struct op_guest_memory *memory, int64_t ns)
{
	int64_t left_ns = memory->allowance_ns;

	memory->allowance_ns = ns;
	return left_ns;
}

bool op_guest_memory_is_exhausted(const struct op_guest_memory *memory)
{
	return memory->allowance_ns <= 0;
}

uint64_t op_guest_memory_failures(const struct op_guest_memory *memory)
{
	return memory->failures;
}

int64_t op_guest_memory_time_for(const struct op_guest_memory *memory, unsigned count,
				 uint64_t limit_ns)
{
	uint64_t each_ns = OP_MAX(SLOW_TO_FAST * memory->fastest_mapping_ns, MIN_MAPPING_NS);

	return (int64_t)OP_MIN(count * each_ns, limit_ns);
}

/* Time for which another thread had our CPU is not the guest's doing. */
static uint64_t cpu_time_ns(void)
{
	return op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t charge_since(struct op_guest_memory *memory, uint64_t start_ns)
{
	/* A coarse clock must not make a call free. */
	uint64_t spent_ns = cpu_time_ns() - start_ns + 1;

	memory->allowance_ns -= (int64_t)spent_ns;
	return spent_ns;
}

void op_guest_memory_unmap(struct op_guest_memory *memory)
{
	const struct op_guest_ref *guest = &memory->guest;

	for (const struct run *run = memory->runs; run < memory->runs + memory->nr_runs; run++)
		guest->vmm->ops->unmap_pages(guest, run->start, run->count);
	op_map_free(&memory->by_frame);
	memory->nr_pages = memory->nr_runs = 0;
}

/* There must be room for @count more pages, and they must not be more than MAX_RENEWED. */
static void map_run(struct op_guest_memory *memory, const uint64_t *frames, size_t count)
{
	const struct op_guest_ref *guest = &memory->guest;
	bool readable[MAX_RENEWED];
	const uint8_t *start = guest->vmm->ops->map_pages(guest, frames, count, readable);
	size_t before = memory->nr_pages;

	for (size_t i = 0; start && i < count; i++) {
		struct mapped_page *page = &memory->pages[memory->nr_pages];

		*page = (struct mapped_page){ frames[i], start + i * PAGE, false };
		memory->nr_pages += readable[i] && op_map_put(&memory->by_frame, frames[i], page);
	}
	if (memory->nr_pages > before)
		memory->runs[memory->nr_runs++] = (struct run){ start, count };
	else if (start)
		guest->vmm->ops->unmap_pages(guest, start, count);
}

void op_guest_memory_renew(struct op_guest_memory *memory, bool trims)
{
	uint64_t frames[MAX_RENEWED];
	bool were_reused[MAX_RENEWED];
	size_t count = 0;

	for (size_t i = 0; i < memory->nr_pages && count < MAX_RENEWED; i++) {
		frames[count] = memory->pages[i].frame;
		were_reused[count] = memory->pages[i].is_reused;
		count += !trims || were_reused[count];
	}
	op_guest_memory_unmap(memory);
	if (count)
		map_run(memory, frames, count);
	for (size_t i = 0; !trims && i < count; i++) {
		struct mapped_page *page = op_map_get(&memory->by_frame, frames[i]);

		if (page)
			page->is_reused = were_reused[i];
	}
}

/* NULL if it cannot be read. Valid until the next call. */
static const uint8_t *page_of(struct op_guest_memory *memory, uint64_t frame)
{
	struct mapped_page *page = op_map_get(&memory->by_frame, frame);

	if (page) {
		page->is_reused = true;
		return page->bytes;
	}
	if (op_guest_memory_is_exhausted(memory))
		return NULL;

	uint64_t start_ns = cpu_time_ns();

	if (memory->nr_pages == MAX_MAPPED)
		op_guest_memory_renew(memory, true);
	map_run(memory, &frame, 1);

	uint64_t spent_ns = charge_since(memory, start_ns);

	page = op_map_get(&memory->by_frame, frame);
	if (!page)
		return NULL;
	memory->fastest_mapping_ns = OP_MIN(memory->fastest_mapping_ns ?: spent_ns, spent_ns);
	return page->bytes;
}

static uint64_t read_entry(void *memory, unsigned level, uint64_t table, size_t index)
{
	struct op_cursor entry =
		op_cursor_at(op_cursor_of(page_of(memory, table), PAGE), index * sizeof(uint64_t));

	(void)level;
	return op_cursor_u64(&entry);
}

bool op_guest_memory_frame_of(struct op_guest_memory *memory, uint64_t address, uint64_t *ret)
{
	return op_page_translate(memory->kernel_root, read_entry, memory, address, ret);
}

bool op_guest_memory_physical_frame(struct op_guest_memory *memory, uint64_t frame, uint64_t *ret)
{
	return memory->guest.vmm->ops->physical_frame(&memory->guest, frame, ret);
}

bool op_guest_memory_read_frame(struct op_guest_memory *memory, uint64_t frame,
				uint8_t to[static OP_GUEST_PAGE_SIZE])
{
	const uint8_t *page = page_of(memory, frame);

	if (page)
		memcpy(to, page, PAGE);
	return page;
}

/* A read may not run past the last address. */
static size_t within_space(uint64_t address, size_t size)
{
	return address && size > -address ? -address : size;
}

size_t op_guest_memory_read_in(struct op_guest_memory *memory, struct op_page_root root,
			       uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	for (size = within_space(address, size); done < size;) {
		size_t skip = (address + done) % PAGE, part = OP_MIN(size - done, PAGE - skip);
		const uint8_t *page = NULL;
		uint64_t frame;

		if (op_page_translate(root, read_entry, memory, address + done, &frame))
			page = page_of(memory, frame);
		if (!page)
			break;
		memcpy((uint8_t *)to + done, page + skip, part);
		done += part;
	}
	memory->failures += done < size;
	return done;
}

size_t op_guest_memory_read(struct op_guest_memory *memory, uint64_t address, void *to, size_t size)
{
	return op_guest_memory_read_in(memory, memory->kernel_root, address, to, size);
}

size_t op_guest_memory_read_under(struct op_guest_memory *memory, uint64_t table, uint64_t address,
				  void *to, size_t size)
{
	struct op_page_root root = memory->kernel_root;
	uint64_t frame;

	if (!op_guest_memory_frame_of(memory, table, &frame))
		return 0;
	root.cr3 = frame * PAGE;
	return op_guest_memory_read_in(memory, root, address, to, size);
}

uint64_t op_guest_memory_word(struct op_guest_memory *memory, uint64_t address)
{
	uint8_t bytes[sizeof(uint64_t)];
	struct op_cursor word =
		op_cursor_of(bytes, op_guest_memory_read(memory, address, bytes, sizeof(bytes)));

	return op_cursor_u64(&word);
}

bool op_guest_memory_string(struct op_guest_memory *memory, uint64_t address, char *to, size_t size)
{
	/* A page at a time, so that none is mapped beyond the string's end. */
	for (size_t done = 0, part; done < size; done += part) {
		part = OP_MIN(size - done, PAGE - (address + done) % PAGE);
		if (op_guest_memory_read(memory, address + done, to + done, part) < part)
			break;
		if (memchr(to + done, '\0', part))
			return true;
	}
	*to = '\0';
	return false;
}

/* Copies @size bytes of the pages at @addresses, after the first @skip. Returns how many it did. */
static size_t copy_pages(struct op_guest_memory *memory, const uint64_t *addresses, size_t skip,
			 void *to, size_t size)
{
	const struct op_guest_ref *guest = &memory->guest;
	uint64_t frames[PAGES_PER_COPY];
	bool readable[PAGES_PER_COPY];
	size_t count = 0, usable = 0;

	while (count * PAGE < skip + size &&
	       op_guest_memory_frame_of(memory, addresses[count], &frames[count]))
		count++;
	if (!count || op_guest_memory_is_exhausted(memory))
		return 0;

	uint64_t start_ns = cpu_time_ns();
	const uint8_t *pages = guest->vmm->ops->map_pages(guest, frames, count, readable);

	while (pages && usable < count && readable[usable])
		usable++;
	size = usable ? OP_MIN(size, usable * PAGE - skip) : 0;
	if (pages) {
		memcpy(to, pages + skip, size);
		guest->vmm->ops->unmap_pages(guest, pages, count);
	}
	charge_since(memory, start_ns);
	return size;
}

size_t op_guest_memory_gather(struct op_guest_memory *memory, const uint64_t *addresses,
			      size_t count, void *to)
{
	size_t done = 0;

	while (done < count) {
		size_t wanted = OP_MIN(count - done, PAGES_PER_COPY) * PAGE;
		size_t got = copy_pages(memory, addresses + done, 0, (uint8_t *)to + done * PAGE,
					wanted);

		done += got / PAGE;
		if (got < wanted)
			break;
	}
	return done;
}

size_t op_guest_memory_copy(struct op_guest_memory *memory, uint64_t address, void *to, size_t size)
{
	uint64_t addresses[PAGES_PER_COPY];
	size_t done = 0;

	for (size = within_space(address, size); done < size;) {
		size_t skip = (address + done) % PAGE;
		size_t wanted = OP_MIN(size - done, (size_t)PAGES_PER_COPY * PAGE - skip);

		for (size_t i = 0; i < PAGES_PER_COPY; i++)
			addresses[i] = address + done - skip + i * PAGE;

		size_t got = copy_pages(memory, addresses, skip, (uint8_t *)to + done, wanted);

		done += got;
		if (got < wanted)
			break;
	}
	return done;
}
