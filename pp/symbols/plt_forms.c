// SPDX-License-Identifier: GPL-3.0-or-later
/* Linkers disagree on sh_entsize, so the size of a stub is told from its code. */
#include "pp/symbols/plt_forms.h"

#include "libutil/text.h"

#define LAZY_BINDING "(lazy binding)"
#define RETPOLINE "(retpoline)"

#define X86_ALIGNMENT 16 /* of the forms that are no shorter */

/*
 * Code is pairs of hex digits, and may follow an endbr. Each of these letters is four bytes:
 *
 *	S	the slot: its distance from the next instruction, or on 32-bit x86 its address
 *	G	the slot's distance from what %ebx holds
 *	R	which of the PLT's relocations is the slot's
 *	?	anything
 */
struct form {
	unsigned machine; /* EM_NONE for both */
	unsigned size;
	const char *code;
	const char *name; /* of shared code, which heads the section if it is longer than 16 */
};

/* The first that fits is taken, so a form goes before those that a part of it looks like. */
static const struct form x86_forms[] = {
	/* lld's -z retpolineplt. Most of a call's time is spent in the head. */
	{ EM_X86_64, 48, "ff35? 4c8b1d? e8", RETPOLINE },
	{ EM_X86_64, 32, "e8? f390", RETPOLINE },
	{ EM_386, 48, "ffb3? 50 8b83? e8", RETPOLINE },
	{ EM_386, 48, "ff35? 50 a1? e8", RETPOLINE },
	/* mold's head. */
	{ EM_X86_64, 32, "4153 ff35", LAZY_BINDING },

	/* The stubs of -z retpolineplt; the last is for -z now. */
	{ EM_X86_64, 32, "4c8b1dS e8? e9", NULL },
	{ EM_386, 32, "50 8b83G e8? e9", NULL },
	{ EM_386, 32, "50 a1S e8? e9", NULL },
	{ EM_X86_64, 16, "4c8b1dS e9", NULL },

	/* A short stub is filled up, where a long one goes on. */
	{ EM_NONE, 8, "ff25S 6690", NULL },
	{ EM_NONE, 8, "ff25S cccc", NULL },
	{ EM_X86_64, 8, "f2ff25S 90", NULL },
	{ EM_386, 8, "ffa3G 6690", NULL },
	{ EM_386, 8, "ffa3G cccc", NULL },
	{ EM_NONE, 16, "ff25S", NULL },
	{ EM_X86_64, 16, "f2ff25S", NULL },
	{ EM_386, 16, "ffa3G", NULL },

	/* mold's, which leave the relocation in a register. */
	{ EM_X86_64, 16, "41bb? ff25S", NULL },
	{ EM_386, 16, "b9R ff", NULL },

	/* With IBT or MPX, the half of a stub that only its first call runs. */
	{ EM_NONE, 16, "68R e9", NULL },
	{ EM_X86_64, 16, "68R f2e9", NULL },

	/* The usual heads, the trampoline for TLS descriptors, and mold's 32-bit heads. */
	{ EM_NONE, 16, "ff35", LAZY_BINDING },
	{ EM_386, 16, "ffb3", LAZY_BINDING },
	{ EM_386, 16, "51 8d8b", LAZY_BINDING },
	{ EM_386, 16, "51 b9", LAZY_BINDING },
};

bool op_relocation_at(Elf_Data *table, int index, GElf_Rela *ret)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, ret);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*ret = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* 32-bit x86 tells a relocation by its offset, and x86-64 by its number. */
static uint64_t slot_of_relocation(const struct op_object *binary, uint32_t which)
{
	bool wide = binary->header.e_machine == EM_X86_64;
	struct op_section section;
	GElf_Rela relocation;
	Elf_Data *table;

	if (!op_section_by_name(binary, wide ? ".rela.plt" : ".rel.plt", &section) ||
	    !(table = op_section_table(&section)) ||
	    !op_relocation_at(table, (int)(wide ? which : which / sizeof(Elf32_Rel)), &relocation))
		return 0;
	return relocation.r_offset;
}

/* %ebx points to .got.plt, or with mold to .got, which comes first and has .plt.got's slots. */
static uint32_t slot_from_ebx(const struct op_object *binary, const struct op_section *plt,
			      int32_t distance)
{
	bool counts_from_got = distance >= 0 && !strcmp(plt->name, ".plt.got");
	struct op_section got;

	if ((!counts_from_got && op_section_by_name(binary, ".got.plt", &got)) ||
	    op_section_by_name(binary, ".got", &got))
		return got.header.sh_addr + distance;
	return 0;
}

/* What the code of a stub says of its slot. */
struct operand {
	char letter; /* 0 if nothing */
	int32_t value;
	size_t end; /* in the stub */
};

static bool match(const char *pattern, struct op_cursor code, struct operand *ret)
{
	const uint8_t *start = code.at;
	struct op_cursor rest = code;
	uint64_t byte;

	if ((op_cursor_u32(&rest) | 0x01000000) == 0xfb1e0ff3) /* endbr64 or endbr32 */
		code = rest;
	*ret = (struct operand){ 0 };
	for (const char *at = pattern; *at; at++) {
		if (*at == '?') {
			op_cursor_skip(&code, sizeof(uint32_t));
		} else if (strchr("SGR", *at)) {
			ret->letter = *at;
			ret->value = (int32_t)op_cursor_u32(&code);
			ret->end = code.at - start;
		} else if (*at != ' ' && (!op_span_number((struct op_span){ at++, 2 }, 16, &byte) ||
					  byte != op_cursor_u8(&code))) {
			return false;
		}
	}
	return !code.failed;
}

static bool decode_form(const struct op_object *binary, const struct op_section *plt,
			const struct form *form, uint64_t offset, struct op_stub *ret)
{
	struct op_cursor rest = op_cursor_at(op_section_bytes(plt), offset);
	struct operand operand;

	if (!match(form->code, op_cursor_take(&rest, form->size), &operand))
		return false;
	*ret = (struct op_stub){ plt->header.sh_addr + offset, form->size, .name = form->name };
	if (operand.letter == 'R')
		ret->slot = slot_of_relocation(binary, operand.value);
	else if (operand.letter == 'G')
		ret->slot = slot_from_ebx(binary, plt, operand.value);
	else if (operand.letter && binary->header.e_machine == EM_386)
		ret->slot = (uint32_t)operand.value;
	else if (operand.letter)
		ret->slot = ret->start + operand.end + operand.value;
	return true;
}

static bool decode_x86(const struct op_object *binary, const struct op_section *plt,
		       uint64_t offset, struct op_stub *ret)
{
	for (const struct form *form = x86_forms; form < x86_forms + OP_ARRAY_SIZE(x86_forms);
	     form++) {
		const unsigned step = OP_MIN(form->size, X86_ALIGNMENT);
		const bool is_head = form->name && form->size > X86_ALIGNMENT;

		if (form->machine != EM_NONE && form->machine != binary->header.e_machine)
			continue;
		for (uint64_t into = offset % step; into < form->size && into <= offset;
		     into += step)
			if ((!is_head || into == offset) &&
			    decode_form(binary, plt, form, offset - into, ret))
				return true;
	}
	return false;
}

#define A64_HEAD_SIZE 32
#define A64_PLAIN_SIZE 16
#define A64_GUARDED_SIZE 24 /* with room for a bti and an autia1716 */
#define A64_BTI_C 0xd503245f
#define A64_PUSH_X16_X30 0xa9bf7bf0

static uint32_t first_instruction(struct op_cursor *code)
{
	uint32_t instruction = op_cursor_u32(code);

	return instruction == A64_BTI_C ? op_cursor_u32(code) : instruction;
}

static bool is_adrp_x16(uint32_t instruction)
{
	return (instruction & 0x9f00001f) == 0x90000010;
}

/* A stub is "adrp x16, PAGE; ldr x17, [x16, OFFSET]" and so on, and holds no part of another. */
static bool decode_a64_stub(struct op_cursor code, struct op_stub *stub)
{
	const uint32_t adrp = first_instruction(&code);
	const uint64_t here = stub->start + stub->size - code.left - sizeof(adrp);
	const uint32_t load = op_cursor_u32(&code);
	const uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3); /* 21 bits, signed */

	if (!is_adrp_x16(adrp) || (load & 0xffc003ff) != 0xf9400211)
		return false;
	while (code.left)
		if (is_adrp_x16(op_cursor_u32(&code)))
			return false;
	stub->slot = (((here >> 12) + (pages ^ 0x100000) - 0x100000) << 12) +
		     (load >> 10 & 0xfff) * sizeof(uint64_t);
	return true;
}

static bool decode_a64(const struct op_section *plt, uint64_t offset, struct op_stub *ret)
{
	static const unsigned sizes[] = { A64_GUARDED_SIZE, A64_PLAIN_SIZE };
	struct op_cursor code = op_section_bytes(plt);
	const uint64_t head = first_instruction(&code) == A64_PUSH_X16_X30 ? A64_HEAD_SIZE : 0;

	*ret = (struct op_stub){ plt->header.sh_addr, head, .name = LAZY_BINDING };
	if (offset < head)
		return true;
	for (size_t i = 0; i < OP_ARRAY_SIZE(sizes); i++) {
		uint64_t start = offset - (offset - head) % sizes[i];

		code = op_cursor_at(op_section_bytes(plt), start);
		*ret = (struct op_stub){ .start = plt->header.sh_addr + start, .size = sizes[i] };
		if (decode_a64_stub(op_cursor_take(&code, sizes[i]), ret))
			return true;
	}
	return false;
}

bool op_stub_decode(const struct op_object *binary, const struct op_section *plt, uint64_t address,
		    struct op_stub *ret)
{
	switch (binary->header.e_machine) {
	case EM_386:
	case EM_X86_64:
		return decode_x86(binary, plt, address - plt->header.sh_addr, ret);
	case EM_AARCH64:
		return decode_a64(plt, address - plt->header.sh_addr, ret);
	default:
		return false;
	}
}
