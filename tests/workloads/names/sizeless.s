# SPDX-License-Identifier: GPL-3.0-or-later
# An export without a size that never runs, and then a local function, also without one, that does.
	.text
	.globl	idle_export, main
	.type	idle_export, @function
	.type	spinner, @function
	.type	main, @function
idle_export:
	ret
spinner:
	mov	$300000000, %ecx
0:	dec	%ecx
	jnz	0b
	ret
main:
	call	spinner
	xor	%eax, %eax
	ret
	.size	main, . - main
	.section .note.GNU-stack, "", @progbits
