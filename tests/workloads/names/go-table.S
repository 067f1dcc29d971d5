/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The table of functions and the moduledata of a Go program, as release 1.RELEASE lays them out.
 * It is never run. C code comes first, and lies between the two functions too.
 *
 *	main.first	8 bytes at a.go:10, then 8 at b.go:7
 *	main.second	16 bytes at b.go:200
 */
#ifdef __i386__
#define WORD .long
#define WORD_SIZE 4
#else
#define WORD .quad
#define WORD_SIZE 8
#endif

#if RELEASE < 18
#define ENTRY(function) WORD function
#define FIELD WORD
#else
#define ENTRY(function) .long function - first
#define FIELD .long
#endif

#if RELEASE < 16
#define FROM(part) header
#else
#define FROM(part) part
#endif

.macro slice start, end
	WORD \start, \end - \start, \end - \start
.endm

	.text
	.globl _start
_start:	.fill 32, 1, 0x90
first:	.fill 16, 1, 0x90
between:
	.fill 16, 1, 0x90
second:	.fill 16, 1, 0x90
last:

#ifdef MERGED
	.section .data.rel.ro, "aw"
	.fill 40
#else
	.section .gopclntab, "aw"
#endif
	.balign 8
header:
#ifdef MAGIC
	.long MAGIC
#elif RELEASE < 16
	.long 0xfffffffb
#elif RELEASE < 18
	.long 0xfffffffa
#elif RELEASE < 20
	.long 0xfffffff0
#else
	.long 0xfffffff1
#endif
	.byte 0, 0, 1, WORD_SIZE
	WORD 2

.macro index
index:	ENTRY(first)
	FIELD first_record - FROM(index)
	ENTRY(second)
	FIELD second_record - FROM(index)
	ENTRY(last)
index_end:
.endm

#if RELEASE < 16
	index
	.long units - header
#else
	WORD 2
#if RELEASE >= 26
	WORD 0
#elif RELEASE >= 18
	WORD first
#endif
	WORD names - header, units - header, files - header, runs - header, index - header
#endif

names:	.byte 0
first_name:
	.asciz "main.first"
second_name:
	.asciz "main.second"

	/* The functions' unit begins at the second number, which in the oldest layout is file 1. */
units:	.long 3, a - FROM(files), b - FROM(files)
files:
a:	.asciz "/src/a.go"
b:	.asciz "/src/b.go"

	/* Pairs of a doubled change and a length; an odd change is negative. Values begin at -1. */
runs:	.byte 0
depths:	.byte 2, 4, 16, 12, 0
#if RELEASE < 16
first_files:
	.byte 4, 8, 2, 8, 0
second_files:
	.byte 6, 16, 0
#else
first_files:
	.byte 2, 8, 2, 8, 0
second_files:
	.byte 4, 16, 0
#endif
first_lines:
	.byte 22, 8, 5, 8, 0
second_lines:
	.uleb128 402, 16, 0

	.balign 8
#if RELEASE >= 16
	index
#endif

.macro record name
	.balign 8
\name\()_record:
	ENTRY(\name)
	.long \name\()_name - FROM(names), 0, 0, depths - FROM(runs)
	.long \name\()_files - FROM(runs), \name\()_lines - FROM(runs), 0, 1, 0
.endm
	record first
	record second
end:

#if RELEASE >= 26
	.section .go.module, "aw"
#else
	.section .noptrdata, "aw"
#endif
	.balign 8
	WORD 1, 2, 3
#if RELEASE >= 16
	WORD header
	slice names, units
	slice units, files
	slice files, runs
	slice runs, index
	slice index, end
	slice index, index_end
#elif RELEASE >= 5
	slice header, end
	slice index, index_end
	slice units, files
#endif
	WORD 0, first, last, first, last
	.fill 32, WORD_SIZE

	.section .note.GNU-stack, ""
