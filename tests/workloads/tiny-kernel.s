# SPDX-License-Identifier: GPL-3.0-or-later
# The kinds of symbol that a kernel has. It is linked and never run.

	.text
	.globl _stext, _etext, sized
_stext:
	.type sized, @function
sized:	.skip 4
label:	.skip 12
	.size sized, 16
	.skip 16
"arch/a.c#sizeless":
	.skip 32
	.type table, @object
table:	.skip 16
_etext:	.skip 16

	.section .init.text, "ax"
early:	.skip 8

	.data
	.weak variable
variable:
	.skip 8
