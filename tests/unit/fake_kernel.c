// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_kernel.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>

#include "libutil/vec.h"
#include "tests/unit/unit.h"

#define NOTES_SIZE 36
#define LONG_NAME_SIZE 300

const struct fake_layout fake_layouts[] = {
	{ "4.19", .wide = true, .per_cpu = true },
	{ "4.20 to 6.1", .per_cpu = true },
	{ "6.2, 6.3 and later 6.1", .name_index = 3, .per_cpu = true },
	{ "6.4 to 6.14", .offsets_last = true, .per_cpu = true },
	{ "6.15 to 6.19", .offsets_last = true },
	{ "from 7.0", .offsets_last = true, .from_place = true },
	{ "6.1 for one CPU", .name_index = 3 },
};
const size_t nr_fake_layouts = OP_ARRAY_SIZE(fake_layouts);

const struct op_build_id fake_build_id = { 20, "twenty bytes of hash" };

/* Tokens from 0x80 up. Below that, a printable character stands for itself. */
static const char *const pieces[] = { "function_", "tfunction_", "entry_SYSCALL_64", "notes" };

static void put_symbol(struct op_buffer *out, uint64_t address, const char *rest)
{
	op_buffer_printf(out, "%016" PRIx64 " %s\n", address, rest);
}

void fake_system_map(uint64_t base, unsigned nr_functions, struct op_buffer *out)
{
	put_symbol(out, base, "T _stext");
	put_symbol(out, base, "T startup_64");
	put_symbol(out, base + FAKE_ENTRY, "T entry_SYSCALL_64");
	put_symbol(out, base + FAKE_PV_ENTRY, "T xen_entry_SYSCALL_64");
	put_symbol(out, base + FAKE_TRAMPOLINE, "T entry_SYSCALL_64_trampoline");
	op_buffer_printf(out, "%016" PRIx64 " t %0*d\n", base + FAKE_LONG_NAME, LONG_NAME_SIZE, 0);
	for (unsigned i = 0; i < nr_functions; i++)
		op_buffer_printf(out, "%016" PRIx64 " %c function_%u\n", base + FAKE_FUNCTION(i),
				 "tTW"[i % 3], i);
	put_symbol(out, base + FAKE_FUNCTION(nr_functions), "T _etext");
	put_symbol(out, base + FAKE_RODATA, "R __start_notes");
	put_symbol(out, base + FAKE_RODATA + NOTES_SIZE, "R __stop_notes");
}

static void align(struct op_buffer *out, size_t alignment)
{
	while (out->size % alignment)
		op_buffer_put_le(out, 0, 1);
}

/* The tables, before they are put in order. */
struct tables {
	const struct fake_layout *layout;
	size_t alignment;
	uint64_t base;
	OP_VEC(uint64_t) addresses;
	struct op_buffer names, markers;
};

static void compress(struct op_span text, struct op_buffer *out)
{
	while (text.size) {
		size_t piece = 0;

		while (piece < OP_ARRAY_SIZE(pieces) && !op_span_eat(&text, pieces[piece]))
			piece++;
		if (piece < OP_ARRAY_SIZE(pieces)) {
			op_buffer_put_le(out, 0x80 + piece, 1);
		} else {
			op_buffer_put(out, text.at++, 1);
			text.size--;
		}
	}
}

static struct op_error *add_symbol(void *arg, const struct op_kallsyms_line *line)
{
	op_autobuffer struct op_buffer text = { 0 };
	op_autobuffer struct op_buffer tokens = { 0 };
	struct tables *tables = arg;

	if (tables->addresses.count % 256 == 0)
		op_buffer_put_le(&tables->markers, tables->names.size,
				 tables->layout->wide ? 8 : 4);
	op_buffer_printf(&text, "%c%.*s", line->type, OP_SPAN_ARGS(line->name));
	compress(op_buffer_span(&text), &tokens);
	op_buffer_put_varint(&tables->names, tokens.size);
	op_buffer_put(&tables->names, tokens.data, tokens.size);
	OP_TRY_ALLOC(op_vec_push(&tables->addresses, line->address));
	return NULL;
}

static void put_offsets(const struct tables *tables, struct op_buffer *out)
{
	align(out, tables->alignment);
	op_vec_each(address, &tables->addresses) {
		uint64_t offset = *address - tables->base;

		if (tables->layout->from_place)
			offset -= FAKE_RODATA + out->size;
		else if (tables->layout->per_cpu)
			offset = *address < tables->base ? *address : -1 - offset;
		op_buffer_put_le(out, offset, 4);
	}
	align(out, tables->alignment);
	if (!tables->layout->from_place)
		op_buffer_put_le(out, tables->base, 8);
}

static void put_name_index(const struct tables *tables, unsigned width, struct op_buffer *out)
{
	align(out, tables->alignment);
	for (size_t i = 0; i < tables->addresses.count; i++)
		for (unsigned byte = width; byte--;)
			op_buffer_put_le(out, i >> 8 * byte, 1);
}

static void put_tokens(const struct tables *tables, struct op_buffer *out)
{
	op_autobuffer struct op_buffer index = { 0 };

	align(out, tables->alignment);

	size_t start = out->size;

	for (unsigned token = 0; token < 256; token++) {
		op_buffer_put_le(&index, out->size - start, 2);
		if (token < 0x80 && isgraph(token))
			op_buffer_put_le(out, token, 1);
		else if (token - 0x80 < OP_ARRAY_SIZE(pieces))
			op_buffer_puts(out, pieces[token - 0x80]);
		op_buffer_put_le(out, 0, 1);
	}
	align(out, tables->alignment);
	op_buffer_put(out, index.data, index.size);
}

static void put_tables(const struct tables *tables, struct op_buffer *out)
{
	if (!tables->layout->offsets_last)
		put_offsets(tables, out);
	align(out, tables->alignment);
	op_buffer_put_le(out, tables->addresses.count, tables->alignment);
	op_buffer_put(out, tables->names.data, tables->names.size);
	align(out, tables->alignment);
	op_buffer_put(out, tables->markers.data, tables->markers.size);
	put_name_index(tables, tables->layout->name_index, out);
	put_tokens(tables, out);
	if (tables->layout->offsets_last) {
		put_offsets(tables, out);
		put_name_index(tables, 3, out);
	}
}

void fake_note(const char *owner, uint32_t type, const void *contents, size_t size,
	       struct op_buffer *out)
{
	op_buffer_put_le(out, strlen(owner) + 1, 4);
	op_buffer_put_le(out, size, 4);
	op_buffer_put_le(out, type, 4);
	op_buffer_put(out, owner, strlen(owner) + 1);
	align(out, 4);
	op_buffer_put(out, contents, size);
	align(out, 4);
}

void fake_rodata(const struct fake_layout *layout, uint64_t base, unsigned nr_functions,
		 struct op_buffer *out)
{
	/* Real kernels have such look-alikes of the banner and of the tokens too. */
	static const char strings[] = "Linux version 9.9.9 (test@test) # SMP\n\0" FAKE_BANNER "\n\0"
				      "0\0001\0002\0003\0004\0005\0006\0007\0008\0009";
	struct tables tables = { layout, layout->from_place ? 4 : 8, .base = base };
	op_autobuffer struct op_buffer map = { 0 };

	if (layout->per_cpu)
		op_buffer_puts(&map, "0 A fixed_percpu_data\n1000 A cpu_number\n");
	fake_system_map(base, nr_functions, &map);
	assert_ok(op_kallsyms_parse(op_buffer_span(&map), add_symbol, &tables));
	fake_note("GNU", NT_GNU_BUILD_ID, fake_build_id.bytes, fake_build_id.size, out);
	op_buffer_put(out, strings, sizeof(strings));
	put_tables(&tables, out);
	op_vec_free(&tables.addresses);
	op_buffer_free(&tables.names);
	op_buffer_free(&tables.markers);
}

void fake_elf(const struct op_buffer *notes, const struct op_buffer *rodata, struct op_buffer *out)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		Elf64_Shdr sections[3];
		char names[16];
	} start = {
		.header = {
			.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_version = EV_CURRENT,
			.e_phoff = offsetof(__typeof__(start), segment),
			.e_shoff = offsetof(__typeof__(start), sections),
			.e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = 1,
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = rodata ? 3 : 2,
			.e_shstrndx = 1,
		},
		.segment = { .p_type = PT_NOTE, .p_offset = sizeof(start), .p_filesz = notes->size },
		.sections[1] = {
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(__typeof__(start), names),
			.sh_size = sizeof(start.names),
		},
		.sections[2] = {
			.sh_name = 1,
			.sh_type = SHT_PROGBITS,
			.sh_addr = FAKE_LINK_BASE + FAKE_RODATA,
			.sh_offset = sizeof(start) + notes->size,
			.sh_size = rodata ? rodata->size : 0,
		},
		.names = "\0.rodata",
	};

	op_buffer_put(out, &start, sizeof(start));
	op_buffer_put(out, op_buffer_text(notes), notes->size);
	if (rodata)
		op_buffer_put(out, rodata->data, rodata->size);
}

void fake_vmlinux(const struct fake_layout *layout, unsigned nr_functions, struct op_buffer *out)
{
	op_autobuffer struct op_buffer rodata = { 0 };

	fake_rodata(layout, FAKE_LINK_BASE, nr_functions, &rodata);
	fake_elf(&(struct op_buffer){ .data = rodata.data, .size = NOTES_SIZE }, &rodata, out);
}

void fake_assert_kernel(const struct op_kernel *kernel, uint64_t base, unsigned nr_functions)
{
	size_t count;
	char name[32];

	assert_non_null(kernel->symbols);
	assert_null(kernel->why_unnamed);
	assert_int_equal(kernel->base, base);
	assert_int_equal(kernel->text_size, FAKE_FUNCTION(nr_functions));
	op_symtab_list(kernel->symbols, &count);
	assert_int_equal(count, nr_functions + 5);
	assert_string_equal(name_at(kernel->symbols, 0), "startup_64");
	assert_int_equal(strlen(name_at(kernel->symbols, FAKE_LONG_NAME)), LONG_NAME_SIZE);
	for (unsigned i = 0; i < nr_functions; i++) {
		snprintf(name, sizeof(name), "function_%u", i);
		assert_string_equal(name_at(kernel->symbols, FAKE_FUNCTION(i)), name);
		assert_string_equal(name_at(kernel->symbols, FAKE_FUNCTION(i + 1) - 1), name);
	}
	assert_string_equal(name_at(kernel->symbols, FAKE_FUNCTION(nr_functions)), "");
}
