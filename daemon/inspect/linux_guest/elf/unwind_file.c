// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/linux_guest/elf/unwind_file.h"

#include <gelf.h>
#include <sys/mman.h>

#define INDEX_NAME ".eh_frame_hdr"
#define FRAMES_NAME ".eh_frame"
#define HEADERS_COST 4096

OP_DEFINE_CLEANUP(Elf, elf_end)

/* Returns its number, or 0. */
static size_t add_section(Elf *elf, uint32_t name, uint32_t type,
			  const struct op_unwind_section *contents)
{
	GElf_Shdr header = { .sh_name = name, .sh_type = type, .sh_addr = contents->address };
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);

	if (!data || !gelf_update_shdr(section, &header))
		return 0;
	data->d_buf = contents->bytes;
	data->d_size = contents->size;
	data->d_align = 1;
	return elf_ndxscn(section);
}

/* They keep the offsets of the real file, which are what rules are asked for by. */
static bool add_segments(Elf *elf, const struct op_elf_head *head)
{
	if (!gelf_newphdr(elf, head->nr_loads))
		return false;
	for (size_t i = 0; i < head->nr_loads; i++) {
		const struct op_elf_load *load = &head->loads[i];
		GElf_Phdr segment = { .p_type = PT_LOAD,
				      .p_flags = load->is_code ? PF_X : 0,
				      .p_offset = load->part.offset,
				      .p_vaddr = load->part.address,
				      .p_filesz = load->part.size };

		if (!gelf_update_phdr(elf, (int)i, &segment))
			return false;
	}
	return true;
}

static bool write_file(int fd, const struct op_elf_head *head,
		       const struct op_unwind_section *index,
		       const struct op_unwind_section *frames)
{
	char text[] = "\0" INDEX_NAME "\0" FRAMES_NAME;
	const struct op_unwind_section names = { text, sizeof(text), 0 };
	op_cleanup(elf_endp) Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	GElf_Ehdr header;

	if (!gelf_newehdr(elf, head->is_wide ? ELFCLASS64 : ELFCLASS32) ||
	    !add_segments(elf, head) ||
	    (index->size && !add_section(elf, 1, SHT_PROGBITS, index)) ||
	    !add_section(elf, 1 + sizeof(INDEX_NAME), SHT_PROGBITS, frames) ||
	    !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_DYN;
	header.e_machine = head->machine;
	header.e_version = EV_CURRENT;
	header.e_shstrndx = add_section(elf, 0, SHT_STRTAB, &names);
	return header.e_shstrndx && gelf_update_ehdr(elf, &header) &&
	       elf_update(elf, ELF_C_WRITE) > 0;
}

struct op_cfi *op_unwind_file_load(const struct op_elf_head *head,
				   const struct op_unwind_section *index,
				   const struct op_unwind_section *frames)
{
	op_autoclose int fd = memfd_create("unwind tables", MFD_CLOEXEC);

	elf_version(EV_CURRENT);
	if (fd < 0 || !write_file(fd, head, index, frames))
		return NULL;
	return op_cfi_load(fd, index->size + frames->size + HEADERS_COST);
}
