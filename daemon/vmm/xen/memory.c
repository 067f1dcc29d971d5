// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <xenforeignmemory.h>

#include "daemon/vmm/xen/logger.h"
#include "daemon/x86/paging.h"

#define FRAMES_PER_READ 512

/*
 * The machine-to-physical table has a word for each frame, and Xen keeps it in extents of 2 MB. A
 * window on it describes 32 MB of the machine's memory, and all windows together 32 GB.
 */
#define ENTRIES_PER_PAGE (OP_GUEST_PAGE_SIZE / sizeof(uint64_t))
#define PAGES_PER_EXTENT 512
#define PAGES_PER_WINDOW 16
#define ENTRIES_PER_EXTENT (PAGES_PER_EXTENT * ENTRIES_PER_PAGE)
#define ENTRIES_PER_WINDOW (PAGES_PER_WINDOW * ENTRIES_PER_PAGE)
#define NR_WINDOWS 1024
/* x86 has no more. Xen marks a frame that is free or shared with a larger number. */
#define MAX_FRAMES (UINT64_C(1) << 40)

_Static_assert(sizeof(xen_pfn_t) == sizeof(uint64_t), "frames are passed on as they are");

struct window {
	uint64_t number;
	const uint64_t *entries; /* NULL if it is not mapped */
};

struct op_xen_memory {
	xc_interface *control;
	xenforeignmemory_handle *foreign;
	xen_pfn_t *extents; /* the first frame of each; NULL until a PV guest needs them */
	size_t nr_extents;
	struct window windows[NR_WINDOWS];
};

struct op_xen_memory *op_xen_memory_open(xc_interface *control)
{
	op_autofree struct op_xen_memory *memory = calloc(1, sizeof(*memory));

	if (!memory)
		return NULL;
	memory->control = control;
	memory->foreign = xenforeignmemory_open(op_xen_silent_logger(), 0);
	return memory->foreign ? op_steal(memory) : NULL;
}

static void close_window(struct op_xen_memory *memory, struct window *window)
{
	if (window->entries)
		op_xen_memory_unmap(memory, window->entries, PAGES_PER_WINDOW);
	window->entries = NULL;
}

void op_xen_memory_close(struct op_xen_memory *memory)
{
	if (!memory)
		return;
	for (size_t i = 0; i < NR_WINDOWS; i++)
		close_window(memory, &memory->windows[i]);
	xenforeignmemory_close(memory->foreign);
	free(memory->extents);
	free(memory);
}

const void *op_xen_memory_map(struct op_xen_memory *memory, uint32_t domain, const uint64_t *frames,
			      size_t count, bool *ret_readable)
{
	op_autofree int *errors = count ? calloc(count, sizeof(*errors)) : NULL;

	if (!errors)
		return NULL;

	const void *pages = xenforeignmemory_map(memory->foreign, domain, PROT_READ, count,
						 (const xen_pfn_t *)frames, errors);

	for (size_t i = 0; i < count; i++)
		ret_readable[i] = pages && !errors[i];
	return pages;
}

void op_xen_memory_unmap(struct op_xen_memory *memory, const void *pages, size_t count)
{
	xenforeignmemory_unmap(memory->foreign, (void *)pages, count);
}

static size_t read_batch(struct op_xen_memory *memory, uint32_t domain, const uint64_t *frames,
			 size_t count, char *pages)
{
	bool is_readable[FRAMES_PER_READ];
	const void *mapping = op_xen_memory_map(memory, domain, frames, count, is_readable);
	size_t readable = 0;

	if (!mapping)
		return 0;
	while (readable < count && is_readable[readable])
		readable++;
	memcpy(pages, mapping, readable * OP_GUEST_PAGE_SIZE);
	op_xen_memory_unmap(memory, mapping, count);
	return readable;
}

size_t op_xen_memory_read(struct op_xen_memory *memory, uint32_t domain, const uint64_t *frames,
			  size_t count, void *pages)
{
	size_t done = 0;

	while (done < count) {
		size_t batch = OP_MIN(count - done, FRAMES_PER_READ);
		size_t got = read_batch(memory, domain, frames + done, batch,
					(char *)pages + done * OP_GUEST_PAGE_SIZE);

		done += got;
		if (got < batch)
			break;
	}
	return done;
}

static bool list_extents(struct op_xen_memory *memory)
{
	unsigned long last_frame;

	if (xc_maximum_ram_page(memory->control, &last_frame))
		return false;

	size_t count = last_frame / ENTRIES_PER_EXTENT + 1;
	op_autofree xen_pfn_t *extents = calloc(count, sizeof(*extents));

	if (!extents || xc_machphys_mfn_list(memory->control, count, extents))
		return false;
	memory->extents = op_steal(extents);
	memory->nr_extents = count;
	return true;
}

/* The pages are Xen's own, so a mapping that stays keeps no guest alive. */
static const uint64_t *map_window(struct op_xen_memory *memory, uint64_t number)
{
	uint64_t first_page = number * PAGES_PER_WINDOW;
	xen_pfn_t frames[PAGES_PER_WINDOW];

	if (!memory->extents && !list_extents(memory))
		return NULL;
	if (first_page / PAGES_PER_EXTENT >= memory->nr_extents)
		return NULL;
	for (size_t i = 0; i < PAGES_PER_WINDOW; i++)
		frames[i] = memory->extents[first_page / PAGES_PER_EXTENT] +
			    first_page % PAGES_PER_EXTENT + i;
	/* With no array for the errors, it maps all or none. */
	return xenforeignmemory_map(memory->foreign, DOMID_XEN, PROT_READ, PAGES_PER_WINDOW, frames,
				    NULL);
}

bool op_xen_memory_physical_frame(struct op_xen_memory *memory, uint64_t frame, uint64_t *ret)
{
	uint64_t number = frame / ENTRIES_PER_WINDOW;
	struct window *window = &memory->windows[number % NR_WINDOWS];

	if (!window->entries || window->number != number) {
		const uint64_t *entries = map_window(memory, number);

		if (!entries)
			return false;
		close_window(memory, window);
		*window = (struct window){ number, entries };
	}
	*ret = window->entries[frame % ENTRIES_PER_WINDOW];
	return *ret < MAX_FRAMES;
}
