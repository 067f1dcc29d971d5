// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/image/kernel_elf.h"

#include <gelf.h>

#include "libop/image/builder.h"

OP_DEFINE_CLEANUP(Elf, elf_end)

static Elf *open_elf(struct op_cursor file)
{
	elf_version(EV_CURRENT);
	/* libelf writes to the image only when asked to change it. */
	return elf_memory((char *)file.at, file.left);
}

static struct op_error *damaged(void)
{
	return op_error_new(OP_ERR_CORRUPT, "it is a damaged ELF file (%s)", elf_errmsg(-1));
}

static bool is_code_section(Elf_Scn *section, GElf_Shdr *ret)
{
	return section && gelf_getshdr(section, ret) && (ret->sh_flags & SHF_EXECINSTR);
}

static char type_letter(const GElf_Sym *symbol)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT)
		return 'd';
	if (GELF_ST_BIND(symbol->st_info) == STB_WEAK)
		return 'W';
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 't' : 'T';
}

/* The values in a @relocatable file count from their sections. */
static struct op_error *add_symbols(Elf *elf, Elf_Scn *table, size_t strings, bool relocatable,
				    struct op_kernel_builder *builder)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Shdr section;
	GElf_Sym symbol;

	if (!data)
		return damaged();
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (!name || !is_code_section(elf_getscn(elf, symbol.st_shndx), &section))
			continue;

		struct op_kallsyms_line line = {
			.address = symbol.st_value + (relocatable ? section.sh_addr : 0),
			.type = type_letter(&symbol),
			.name = op_span_of(name),
		};

		if (line.address)
			OP_TRY(op_kernel_builder_add(builder, &line, symbol.st_size));
	}
	return NULL;
}

struct op_error *op_kernel_elf_symbols(struct op_cursor file, struct op_kernel **ret)
{
	op_cleanup(op_kernel_builder_free) struct op_kernel_builder builder = { 0 };
	op_cleanup(elf_endp) Elf *elf = open_elf(file);
	GElf_Ehdr file_header;
	GElf_Shdr header;

	if (!elf || !gelf_getehdr(elf, &file_header))
		return damaged();
	if (file_header.e_shoff > file.left)
		return op_error_new(OP_ERR_CORRUPT, "it is an ELF file that was cut short");
	for (Elf_Scn *section = NULL; !builder.symtab && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			OP_TRY(add_symbols(elf, section, header.sh_link,
					   file_header.e_type == ET_REL, &builder));
	if (!builder.symtab)
		return op_error_new(OP_ERR_UNSUPPORTED, "it is stripped of its symbols");
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (is_code_section(section, &header))
			OP_TRY(op_symtab_add_boundary(builder.symtab,
						      header.sh_addr + header.sh_size));
	return op_kernel_builder_finish(&builder, ret);
}

static bool find_section(struct op_cursor file, const char *wanted, struct op_cursor *ret,
			 uint64_t *ret_address)
{
	op_cleanup(elf_endp) Elf *elf = open_elf(file);
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS)
			continue;

		const char *name = elf_strptr(elf, names, header.sh_name);

		if (!name || strcmp(name, wanted) != 0)
			continue;
		op_cursor_skip(&file, header.sh_offset);
		*ret = op_cursor_take(&file, header.sh_size);
		*ret_address = header.sh_addr;
		return !ret->failed;
	}
	return false;
}

bool op_kernel_elf_debuglink(struct op_cursor file, const char **ret_name, uint32_t *ret_crc)
{
	struct op_cursor link;
	uint64_t address;

	if (!find_section(file, ".gnu_debuglink", &link, &address))
		return false;
	*ret_name = op_cursor_string(&link);
	op_cursor_skip(&link, -(strlen(*ret_name) + 1) % 4);
	*ret_crc = op_cursor_u32(&link);
	return !link.failed;
}

bool op_kernel_elf_rodata(struct op_cursor file, struct op_cursor *ret, uint64_t *ret_address)
{
	return find_section(file, ".rodata", ret, ret_address);
}
