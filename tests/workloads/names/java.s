# SPDX-License-Identifier: GPL-3.0-or-later
# What OProfile wrote as PID.jo, once .text.0 is placed at 0x10000 and .text.1 at 0x20000. Each
# method has a unit that holds only a line table, and the abbreviations lack their ends.

.macro method name
	.globl "\name"
	.type "\name", @function
"\name":
	.fill 32, 1, 0x90
.endm

	.section .text.0, "ax"
	method "Lapp/Work;run(I)V"
	.section .text.1, "ax"
	method "Lapp/Work;sum([JLjava/lang/String;)J~1"

# A method's unit and the start of its table, with a row for its first address.
.macro begin address, file, line
	.section .debug_abbrev
	.byte 1, 0x11, 1, 0x10, 6, 0
	.section .debug_info
	.long 12
	.short 2
	.long 0
	.byte 8, 1
	.long 1f
	.section .debug_line
1:	.long 9f - 2f
2:	.short 2
	.long 4f - 3f
3:	.byte 1, 1, -5, 14, 10
	.byte 0, 1, 1, 1, 1, 0, 0, 0, 1
	.byte 0, 0
4:	.byte 0, 9, 2
	.quad \address
	file \file, 1
	row 0, \line-1
.endm

.macro file name, number
	.byte 0, 6f - 5f
5:	.byte 3
	.asciz "\name"
	.byte 0, 0, 0
6:	.byte 4, \number
.endm

# A step back is written as a 32-bit number without a sign.
.macro row distance, step
	.byte 2, \distance, 3
	.sleb128 (\step) & 0xffffffff
	.byte 1
.endm

.macro finish distance
	.byte 2, \distance, 0, 1, 1
9:
.endm

	begin 0x10000, Work.java, 119
	.byte 10 + 4 * 14 + 5 + 2	# 4 bytes on, and 2 lines
	row 4, -100
	file List.java, 2
	row 8, 479
	finish 16

	begin 0x20000, Work.java, 30
	finish 32

	# An earlier method, whose code the second half of sum() has replaced.
	begin 0x20010, Gone.java, 7
	finish 16
