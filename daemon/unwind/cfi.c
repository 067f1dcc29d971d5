// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/unwind/cfi.h"

#include <dwarf.h>
#include <gelf.h>

#include "daemon/unwind/cfi_check.h"
#include "libutil/arena.h"
#include "libutil/file.h"
#include "libutil/map.h"

#define MAX_RULES 32768 /* in the cache of one binary */
#define RULE_COST 64	/* in the map, at most */
#define MAX_RANGES 16
#define SECTION_COST 512 /* libelf's memory for each, at most */

struct range {
	uint64_t offset, size, address;
};

struct ranges {
	struct range items[MAX_RANGES];
	size_t count;
};

struct op_cfi {
	Elf *elf;
	Elf_Scn *frames, *index; /* the .eh_frame and .eh_frame_hdr that libdw takes, if any */
	Dwarf_CFI *table;
	uint64_t size;
	struct ranges code, stubs;
	struct op_map rules; /* by offset; one that was not found maps to the op_cfi itself */
	struct op_arena arena;
	size_t cache_size; /* of those two */
};

static void add_range(struct ranges *ranges, struct range range)
{
	if (ranges->count < MAX_RANGES)
		ranges->items[ranges->count++] = range;
}

static const struct range *find_range(const struct ranges *ranges, uint64_t offset)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (offset - ranges->items[i].offset < ranges->items[i].size)
			return &ranges->items[i];
	return NULL;
}

/* libelf allocates for each section as it opens a file, and the extended count has no bound. */
static bool has_extended_counts(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header = { 0 };

	if (op_file_pread(fd, &header, sizeof(header), 0) < 0)
		return true;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return (header.narrow.e_shoff && !header.narrow.e_shnum) ||
		       header.narrow.e_phnum == PN_XNUM;
	return (header.wide.e_shoff && !header.wide.e_shnum) || header.wide.e_phnum == PN_XNUM;
}

static void read_segments(struct op_cfi *cfi)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(cfi->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_range(&cfi->code, (struct range){ segment.p_offset, segment.p_filesz,
							      segment.p_vaddr });
}

/* True if there is an .eh_frame. Adds what libelf will hold to the size, which may pass @limit. */
static bool read_sections(struct op_cfi *cfi, uint64_t limit)
{
	GElf_Shdr header;
	size_t names, count;

	if (elf_getshdrstrndx(cfi->elf, &names) || !names || elf_getshdrnum(cfi->elf, &count) ||
	    !gelf_getshdr(elf_getscn(cfi->elf, names), &header))
		return false;
	cfi->size = count * SECTION_COST +
		    (header.sh_flags & SHF_COMPRESSED ? limit : OP_MIN(header.sh_size, limit));
	for (Elf_Scn *section = NULL;
	     cfi->size <= limit && (section = elf_nextscn(cfi->elf, section));) {
		const char *text = gelf_getshdr(section, &header)
					   ? elf_strptr(cfi->elf, names, header.sh_name)
					   : NULL;
		struct op_span name = op_span_of(text ? text : "");

		if (op_span_eat(&name, ".plt") || op_span_is(name, ".iplt"))
			add_range(&cfi->stubs,
				  (struct range){ header.sh_offset, header.sh_size, 0 });
		if (!op_span_eat(&name, ".eh_frame"))
			continue;
		cfi->size += OP_MIN(header.sh_size, limit);
		if (!cfi->frames && op_span_is(name, "_hdr"))
			cfi->index = section;
		if (!cfi->frames && !name.size)
			cfi->frames = section;
	}
	return cfi->frames;
}

/* The file is read, not mapped: its owner could truncate a mapped file, and so kill us. */
static bool open_elf(struct op_cfi *cfi, int fd, uint64_t limit)
{
	struct stat status;

	elf_version(EV_CURRENT);
	if (fstat(fd, &status) || has_extended_counts(fd))
		return false;
	cfi->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (read_sections(cfi, limit))
		return cfi->size <= limit;

	/* libdw will go by the segments and read the whole file, leaking any section read before.
	 */
	cfi->size += 2 * OP_MIN((uint64_t)status.st_size, limit);
	elf_end(cfi->elf);
	cfi->index = NULL;
	cfi->elf = cfi->size <= limit ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	return cfi->elf && elf_rawfile(cfi->elf, NULL);
}

struct op_cfi *op_cfi_load(int fd, uint64_t limit)
{
	struct op_cfi *cfi = calloc(1, sizeof(*cfi));

	if (cfi && open_elf(cfi, fd, limit) && op_cfi_is_cheap(cfi->elf, cfi->frames, cfi->index))
		cfi->table = dwarf_getcfi_elf(cfi->elf);
	if (!cfi || !cfi->table) {
		op_cfi_free(cfi);
		return NULL;
	}
	read_segments(cfi);
	elf_cntl(cfi->elf, ELF_C_FDDONE);
	return cfi;
}

uint64_t op_cfi_size(const struct op_cfi *cfi)
{
	return cfi ? cfi->size : 0;
}

static void forget_rules(struct op_cfi *cfi)
{
	op_map_free(&cfi->rules);
	op_arena_free(&cfi->arena);
	cfi->cache_size = 0;
}

void op_cfi_trim(struct op_cfi *cfi, size_t limit)
{
	if (cfi->cache_size > limit)
		forget_rules(cfi);
}

static void *allocate(struct op_cfi *cfi, size_t size)
{
	cfi->cache_size += size;
	return op_arena_alloc(&cfi->arena, size);
}

void op_cfi_free(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	forget_rules(cfi);
	dwarf_cfi_end(cfi->table);
	elf_end(cfi->elf);
	free(cfi);
}

static bool keep_ops(struct op_cfi *cfi, const Dwarf_Op *ops, size_t count,
		     struct op_recipe *recipe)
{
	void *copy = count <= UINT8_MAX ? allocate(cfi, count * sizeof(*ops)) : NULL;

	if (copy)
		recipe->ops = memcpy(copy, ops, count * sizeof(*ops));
	recipe->nr_ops = count;
	return copy != NULL;
}

static bool set_offset(struct op_recipe *recipe, Dwarf_Word offset)
{
	recipe->offset = (int32_t)offset;
	return recipe->offset == (int64_t)offset;
}

static bool read_cfa(struct op_cfi *cfi, Dwarf_Frame *frame, struct op_recipe *recipe)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	recipe->reg = ops->number;
	return (count == 1 && ops->atom == DW_OP_bregx && ops->number < OP_X86_NR_REGISTERS &&
		set_offset(recipe, ops->number2)) ||
	       keep_ops(cfi, ops, count, recipe);
}

/* A register that has no recipe keeps its value. Returns how many have one, or -1. */
static int read_saved(struct op_cfi *cfi, Dwarf_Frame *frame, int last,
		      struct op_recipe saved[OP_X86_NR_REGISTERS])
{
	int nr_saved = 0;

	for (int reg = 0; reg <= last; reg++) {
		struct op_recipe recipe = { .reg = reg };
		Dwarf_Op room[3], *ops;
		size_t count;

		if (dwarf_frame_register(frame, reg, room, &ops, &count))
			return -1;
		if (!count)
			continue;

		bool is_at_offset = count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
				    ops[1].atom == DW_OP_plus_uconst &&
				    set_offset(&recipe, ops[1].number);

		if (!is_at_offset && !keep_ops(cfi, ops, count, &recipe))
			return -1;
		saved[nr_saved++] = recipe;
	}
	return nr_saved;
}

static struct op_rule *convert(struct op_cfi *cfi, Dwarf_Frame *frame)
{
	struct op_recipe saved[OP_X86_NR_REGISTERS];
	bool is_signal_frame;
	/* On x86 the return address has the last column. */
	int last = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	int count =
		last >= 0 && last < OP_X86_NR_REGISTERS ? read_saved(cfi, frame, last, saved) : -1;
	struct op_rule *rule =
		count < 0 ? NULL : allocate(cfi, sizeof(*rule) + count * sizeof(*saved));

	if (!rule || !read_cfa(cfi, frame, &rule->cfa))
		return NULL;
	rule->is_outermost = !count || saved[count - 1].reg != last;
	rule->is_signal_frame = is_signal_frame;
	rule->nr_saved = count;
	memcpy(rule->saved, saved, count * sizeof(*saved));
	return rule;
}

static struct op_rule *derive(struct op_cfi *cfi, uint64_t offset)
{
	const struct range *segment = find_range(&cfi->code, offset);
	op_autofree Dwarf_Frame *frame = NULL;

	if (segment &&
	    !dwarf_cfi_addrframe(cfi->table, offset - segment->offset + segment->address, &frame))
		return convert(cfi, frame);

	struct op_rule *stub =
		find_range(&cfi->stubs, offset) ? allocate(cfi, sizeof(*stub)) : NULL;

	if (stub)
		stub->is_plt = true;
	return stub;
}

const struct op_rule *op_cfi_find(struct op_cfi *cfi, uint64_t offset)
{
	void *known = op_map_get(&cfi->rules, offset);

	if (known)
		return known == cfi ? NULL : known;
	if (cfi->rules.entries.count == MAX_RULES)
		forget_rules(cfi);

	struct op_rule *rule = derive(cfi, offset);

	cfi->cache_size += RULE_COST;
	return op_map_put(&cfi->rules, offset, rule ? (void *)rule : cfi) ? rule : NULL;
}
