// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/made_up_elf.h"

#include <gelf.h>
#include <sys/mman.h>

#include "tests/unit/unit.h"

#define PAGE 4096
#define NOTE_OFFSET 0x200
#define CODE_ADDRESS 0x8048000

static Elf_Scn *add_section(Elf *elf, GElf_Shdr header, Elf_Type type, void *bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);

	require(data && gelf_update_shdr(section, &header));
	data->d_type = type;
	data->d_buf = bytes;
	data->d_size = header.sh_size;
	return section;
}

static uint64_t page_after(GElf_Shdr section)
{
	return (section.sh_offset + section.sh_size) / PAGE * PAGE + PAGE;
}

static void put_symbols(Elf_Scn *table, const struct made_up_symbol *symbols, size_t count)
{
	for (uint32_t i = 0, name = 1; i < count; name += strlen(symbols[i++].name) + 1) {
		GElf_Sym symbol = { .st_name = name,
				    .st_info = symbols[i].info,
				    .st_shndx = 1,
				    .st_value = CODE_ADDRESS + symbols[i].offset - MADE_UP_CODE,
				    .st_size = symbols[i].size };

		require(gelf_update_sym(elf_getdata(table, NULL), (int)i + 1, &symbol));
	}
}

static void put_headers(Elf *elf, GElf_Shdr note, uint64_t sections_offset)
{
	GElf_Phdr notes = { .p_type = PT_NOTE,
			    .p_offset = note.sh_offset,
			    .p_filesz = note.sh_size };
	GElf_Phdr code = { .p_type = PT_LOAD,
			   .p_flags = PF_X,
			   .p_offset = MADE_UP_CODE,
			   .p_vaddr = CODE_ADDRESS,
			   .p_filesz = MADE_UP_CODE_SIZE };
	GElf_Ehdr header;

	require(gelf_newphdr(elf, 2) && gelf_update_phdr(elf, 0, &notes) &&
		gelf_update_phdr(elf, 1, &code) && gelf_getehdr(elf, &header));
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_EXEC;
	header.e_version = EV_CURRENT;
	header.e_phoff = gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT);
	header.e_shoff = sections_offset;
	require(gelf_update_ehdr(elf, &header));
}

struct op_buffer make_up_elf(bool is_wide, uint32_t build_id, const struct made_up_symbol *symbols,
			     size_t count)
{
	op_autoclose int fd = memfd_create("program", MFD_CLOEXEC);
	op_autobuffer struct op_buffer names = { 0 };
	op_autofree Elf64_Sym *entries = calloc(count + 1, sizeof(*entries));
	uint32_t words[] = { 4, 4, NT_GNU_BUILD_ID, 'G' | 'N' << 8 | 'U' << 16, build_id };
	struct op_buffer file = { 0 };

	op_buffer_put(&names, "", 1);
	for (size_t i = 0; i < count; i++)
		op_buffer_put(&names, symbols[i].name, strlen(symbols[i].name) + 1);
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);

	require(gelf_newehdr(elf, is_wide ? ELFCLASS64 : ELFCLASS32));

	GElf_Shdr note = { .sh_type = SHT_NOTE,
			   .sh_offset = NOTE_OFFSET,
			   .sh_size = sizeof(words) };
	GElf_Shdr table = { .sh_type = count ? SHT_SYMTAB : SHT_PROGBITS,
			    .sh_offset = MADE_UP_SYMBOLS,
			    .sh_size = gelf_fsize(elf, ELF_T_SYM, count + 1, EV_CURRENT),
			    .sh_link = 3 };
	GElf_Shdr strings = { .sh_type = SHT_STRTAB,
			      .sh_offset = page_after(table),
			      .sh_size = names.size };

	add_section(elf, note, ELF_T_BYTE, words);
	put_symbols(add_section(elf, table, ELF_T_SYM, entries), symbols, count);
	add_section(elf, strings, ELF_T_BYTE, names.data);
	put_headers(elf, note, page_after(strings));
	elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);

	int64_t size = elf_update(elf, ELF_C_WRITE);

	elf_end(elf);
	require(size > 0);
	require(!lseek(fd, 0, SEEK_SET));
	assert_ok(op_file_read_fd(fd, "program", size, &file));
	return file;
}
