# SPDX-License-Identifier: GPL-3.0-or-later
# A vDSO as compilers make it: exports that only jump. Two of them share a target.
	.macro	function name
	.p2align 8
	.type	\name, @function
\name:	.cfi_startproc
	.endm
	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	.text
	.globl	__vdso_alone, __vdso_first, __vdso_second
	function own_target
	.fill	32, 1, 0x90
	ret
	end	own_target
	function shared_target
	.fill	32, 1, 0x90
	ret
	end	shared_target
	function __vdso_alone
	endbr64
	jmp	own_target
	end	__vdso_alone
	function __vdso_first
	jmp	shared_target
	end	__vdso_first
	function __vdso_second
	jmp	shared_target
	end	__vdso_second
