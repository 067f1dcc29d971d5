// SPDX-License-Identifier: GPL-3.0-or-later
/* Three seconds of work in this program, libc, the vDSO and the kernel: a first thing to profile.
 */
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#define COUNT 4096

__attribute__((noinline)) static unsigned count_primes(const unsigned *numbers)
{
	unsigned primes = 0;

	for (size_t i = 0; i < COUNT; i++) {
		unsigned number = numbers[i] % 1000000 + 2;
		unsigned divisor = 2;

		while (divisor * divisor <= number && number % divisor)
			divisor++;
		primes += divisor * divisor > number;
	}
	return primes;
}

static int compare_numbers(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left;
	unsigned b = *(const unsigned *)right;

	return (a > b) - (a < b);
}

int main(void)
{
	unsigned numbers[COUNT];
	unsigned primes = 0;
	struct timespec now;

	while (clock() < 3 * CLOCKS_PER_SEC) {
		if (getrandom(numbers, sizeof(numbers), 0) < 0)
			return 1;
		qsort(numbers, COUNT, sizeof(*numbers), compare_numbers);
		primes += count_primes(numbers);
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
	return primes == 0;
}
