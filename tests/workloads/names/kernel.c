// SPDX-License-Identifier: GPL-3.0-or-later
/* Stands in for a kernel or a module. With -falign-functions=256, each function is 0x100 on. */
void _stext(void)
{
}

int schedule(int number)
{ /* the line of schedule */
	return number * 3;
}

int interrupt(int number)
{
	return schedule(number) + 1;
}

__attribute__((section(".init.text"))) int setup(int number)
{
	return number * 7;
}
