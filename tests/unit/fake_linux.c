// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_linux.h"

#include <sys/mman.h>

#include "daemon/inspect/linux_guest/memory/layout_names.h"

#define PAGE OP_GUEST_PAGE_SIZE
#define NR_FRAMES (FAKE_MEMORY_SIZE / PAGE)
#define OBJECT_SIZE 1024
#define PRESENT 1
#define PV_FRAME_MASK UINT64_C(0x7000155)

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* From the kernel's number of a frame to that in page tables, and back. */
static uint64_t renumber(const struct fake_linux *fake, uint64_t frame)
{
	return fake->guest.type == OP_DOMAIN_PV ? frame ^ PV_FRAME_MASK : frame;
}

static bool physical_frame(const struct op_guest_ref *guest, uint64_t frame, uint64_t *ret)
{
	*ret = renumber((struct fake_linux *)guest->vmm, frame);
	return *ret < NR_FRAMES;
}

/* A page that is not readable faults when it is touched. */
static const void *map_pages(const struct op_guest_ref *guest, const uint64_t *frames, size_t count,
			     bool *ret_readable)
{
	struct fake_linux *fake = (struct fake_linux *)guest->vmm;
	char *pages = mmap(NULL, count * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t frame;

	require(pages != MAP_FAILED);
	for (size_t i = 0; i < count; i++) {
		ret_readable[i] = physical_frame(guest, frames[i], &frame);
		if (ret_readable[i])
			require(mmap(pages + i * PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED,
				     fake->fd, (off_t)(frame * PAGE)) != MAP_FAILED);
	}
	fake->map_calls++;
	fake->nr_mapped += count;
	return pages;
}

static void unmap_pages(const struct op_guest_ref *guest, const void *pages, size_t count)
{
	((struct fake_linux *)guest->vmm)->nr_mapped -= count;
	require(!munmap((void *)pages, count * PAGE));
}

static const struct op_vmm_ops fake_ops = {
	.map_pages = map_pages,
	.unmap_pages = unmap_pages,
	.physical_frame = physical_frame,
};

uint64_t fake_alloc(struct fake_linux *fake, size_t size)
{
	size_t alignment = size < 8 || size & (size - 1) ? 8 : size;
	size_t start = (fake->used + alignment - 1) / alignment * alignment;

	fake->used = start + size;
	require(fake->used <= FAKE_MEMORY_SIZE);
	return FAKE_DIRECT_MAP + start;
}

uint64_t fake_object(struct fake_linux *fake)
{
	return fake_alloc(fake, OBJECT_SIZE);
}

uint64_t fake_string(struct fake_linux *fake, const char *text)
{
	uint64_t address = fake_alloc(fake, strlen(text) + 1);

	fake_write(fake, address, text, strlen(text) + 1);
	return address;
}

uint64_t fake_frame_of(const struct fake_linux *fake, uint64_t address)
{
	return renumber(fake, (address - FAKE_DIRECT_MAP) / PAGE);
}

uint64_t fake_page_of(const struct fake_linux *fake, uint64_t address)
{
	return FAKE_PAGE_ARRAY +
	       (address - FAKE_DIRECT_MAP) / PAGE * fake->layout.fields[OP_PAGE_STRUCT].size;
}

/* The page that @entry points to, which is made if need be. */
static void *follow(struct fake_linux *fake, uint64_t *entry)
{
	if (!*entry)
		*entry = fake_frame_of(fake, fake_alloc(fake, PAGE)) * PAGE | PRESENT;
	return fake->ram + renumber(fake, *entry / PAGE) * PAGE;
}

static uint64_t *entry_for(struct fake_linux *fake, struct op_page_root root, uint64_t address)
{
	uint64_t *table = follow(fake, &root.cr3);

	for (unsigned shift = 39; shift > 12; shift -= 9)
		table = follow(fake, &table[(address >> shift) % 512]);
	return &table[address / PAGE % 512];
}

struct op_page_root fake_user_root(struct fake_linux *fake, uint64_t table)
{
	fake_write(fake, table + PAGE / 2, (char *)follow(fake, &fake->kernel_root.cr3) + PAGE / 2,
		   PAGE / 2);
	return (struct op_page_root){ .cr3 = fake_frame_of(fake, table) * PAGE,
				      .is_kernels = fake->guest.type == OP_DOMAIN_PV };
}

void fake_write_in(struct fake_linux *fake, struct op_page_root root, uint64_t address,
		   const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, address += part) {
		char *page = follow(fake, entry_for(fake, root, address));

		part = OP_MIN(size - done, PAGE - address % PAGE);
		memcpy(page + address % PAGE, (const char *)bytes + done, part);
	}
}

void fake_write(struct fake_linux *fake, uint64_t address, const void *bytes, size_t size)
{
	fake_write_in(fake, fake->kernel_root, address, bytes, size);
}

void fake_write_word(struct fake_linux *fake, uint64_t address, uint64_t value)
{
	fake_write(fake, address, &value, sizeof(value));
}

void fake_set(struct fake_linux *fake, uint64_t object, enum op_linux_field field, uint64_t value)
{
	struct op_field_place place = fake->layout.fields[field];

	require(!place.bits);
	fake_write(fake, object + place.offset, &value, OP_MIN(place.size, sizeof(value)));
}

void fake_set_per_cpu(struct fake_linux *fake, uint32_t cpu, enum op_linux_symbol symbol,
		      uint64_t value)
{
	const uint64_t *symbols = fake->layout.symbols;
	uint64_t base = op_guest_memory_word(fake->view.memory,
					     symbols[OP_SYMBOL_PER_CPU_OFFSETS] + 8 * (size_t)cpu);

	fake_write_word(fake, base + symbols[symbol], value);
}

static uint32_t size_of(enum op_linux_field field)
{
	static const uint32_t sizes[OP_NR_LINUX_FIELDS] = {
		[OP_TASK_COMM] = 16,	       [OP_VMA_STRUCT] = 128,
		[OP_MAPLE_RANGE_PIVOTS] = 120, [OP_MAPLE_RANGE_SLOTS] = 128,
		[OP_MAPLE_ALLOC_PIVOTS] = 72,  [OP_MAPLE_ALLOC_SLOTS] = 80,
		[OP_XA_NODE_SLOTS] = 512,      [OP_PAGE_STRUCT] = 64,
		[OP_CSS_SET_SUBSYSTEMS] = 64,  [OP_MODULE_NAME] = 56,
		[OP_MODULE_LIST] = 16,	       [OP_MOUNT_VFSMOUNT] = 32,
		[OP_VMA_RB_NODE] = 24,
	};

	return sizes[field] ?: 8;
}

/* Whether two fields lie in the same memory: in one structure, or in two views of a page's. */
static bool share_struct(enum op_linux_field a, enum op_linux_field b)
{
	const char *name = op_linux_field_names[a].names;

	if (a >= OP_PAGE_FLAGS && a <= OP_PAGE_TABLE_MM)
		return b >= OP_PAGE_FLAGS && b <= OP_PAGE_TABLE_MM;
	return !strncmp(name, op_linux_field_names[b].names, strcspn(name, ".") + 1);
}

static void make_up_layout(struct op_linux_layout *layout)
{
	for (unsigned field = 0; field < OP_NR_LINUX_FIELDS; field++) {
		struct op_field_place *place = &layout->fields[field];

		place->size = size_of(field);
		if (!strchr(op_linux_field_names[field].names, '.'))
			continue;
		place->offset = 8;
		for (unsigned earlier = 0; earlier < field; earlier++)
			place->offset += share_struct(field, earlier) ? size_of(earlier) : 0;
	}
	for (unsigned i = 0; i < OP_NR_LINUX_CONSTANTS; i++)
		layout->constants[i] = i + 1;
}

static void make_up_variables(struct fake_linux *fake)
{
	uint64_t *symbols = fake->layout.symbols;

	symbols[OP_SYMBOL_CURRENT_TASK] = 0x10;
	symbols[OP_SYMBOL_PER_CPU_OFFSETS] = fake_object(fake);
	for (size_t cpu = 0; cpu < FAKE_NR_CPUS; cpu++)
		fake_write_word(fake, symbols[OP_SYMBOL_PER_CPU_OFFSETS] + 8 * cpu,
				fake_object(fake));
	symbols[OP_SYMBOL_LAST_MM_SERIAL] = fake_alloc(fake, 8);
	symbols[OP_SYMBOL_DIRECT_MAP] = fake_alloc(fake, 8);
	fake_write_word(fake, symbols[OP_SYMBOL_DIRECT_MAP], FAKE_DIRECT_MAP);
	symbols[OP_SYMBOL_PAGE_ARRAY] = fake_alloc(fake, 8);
	fake_write_word(fake, symbols[OP_SYMBOL_PAGE_ARRAY], FAKE_PAGE_ARRAY);
}

struct fake_linux *fake_linux_new(enum op_domain_type type)
{
	struct fake_linux *fake = calloc(1, sizeof(*fake));

	require(fake);
	fake->vmm.ops = &fake_ops;
	fake->guest = (struct op_guest_ref){ .vmm = &fake->vmm, .id = 1, .type = type };
	fake->fd = memfd_create("guest", MFD_CLOEXEC);
	require(fake->fd >= 0 && !ftruncate(fake->fd, FAKE_MEMORY_SIZE));
	fake->ram = mmap(NULL, FAKE_MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fake->fd, 0);
	require(fake->ram != MAP_FAILED);

	fake->used = PAGE;
	fake->kernel_root =
		(struct op_page_root){ .cr3 = fake_frame_of(fake, fake_alloc(fake, PAGE)) * PAGE,
				       .is_kernels = true };
	for (uint64_t at = FAKE_DIRECT_MAP; at < FAKE_DIRECT_MAP + FAKE_MEMORY_SIZE; at += PAGE)
		*entry_for(fake, fake->kernel_root, at) = fake_frame_of(fake, at) * PAGE | PRESENT;
	make_up_layout(&fake->layout);
	make_up_variables(fake);
	fake->view = (struct op_linux_view){
		.memory = op_guest_memory_new(&fake->guest, fake->kernel_root),
		.layout = &fake->layout,
		.kernel = &fake->kernel,
		.direct_map = FAKE_DIRECT_MAP,
		.page_array = FAKE_PAGE_ARRAY,
		.text_left = SIZE_MAX,
	};
	require(fake->view.memory);
	op_guest_memory_allow(fake->view.memory, INT64_MAX);
	return fake;
}

void fake_linux_free(struct fake_linux *fake)
{
	op_guest_memory_free(fake->view.memory);
	require(!fake->nr_mapped);
	munmap(fake->ram, FAKE_MEMORY_SIZE);
	close(fake->fd);
	free(fake);
}
