// SPDX-License-Identifier: GPL-3.0-or-later
/* A static function that follows a symbol without a size. -fno-toplevel-reorder keeps it there. */
__asm__(".text; .globl sizeless; sizeless: nop; nop; nop; nop");

__attribute__((noinline)) static void hidden(void)
{
	for (volatile int i = 0; i < 1000; i++)
		;
}

int main(void)
{
	hidden();
	return 0;
}
