// SPDX-License-Identifier: GPL-3.0-or-later
/* The program for hot.c as a library. */
int run(void);

int main(void)
{
	return run();
}
