// SPDX-License-Identifier: GPL-3.0-or-later
/* Takes turns, for ever, between burn_user() and the kernel's chacha_permute(). The turns
 * are long, since a system call costs much emulated time in Xen. */
#include <sys/random.h>

__attribute__((noinline)) static void burn_user(void)
{
	for (volatile unsigned left = 480000; left > 0; left--)
		continue;
}

int main(void)
{
	char noise[131072];

	do
		burn_user();
	while (getrandom(noise, sizeof(noise), GRND_INSECURE) > 0);
	return 1;
}
