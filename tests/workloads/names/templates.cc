// SPDX-License-Identifier: GPL-3.0-or-later
/* A tenth of a second in a member of a template, or with an argument in its cold part. */
#include <ctime>
#include <string>
#include <vector>

namespace shop
{
__attribute__((cold, noinline)) void complain()
{
	asm volatile("");
}

template <typename T> struct Basket {
	static void weigh(const std::vector<T> &, bool rare);
};

/* A specialisation, because gcc splits no function that may be defined in many files. */
template <>
__attribute__((noipa)) void Basket<std::string>::weigh(const std::vector<std::string> &, bool rare)
{
	if (rare) {
		complain();
		for (volatile int i = 0; i < 2000000; i = i + 1)
			;
		return;
	}
	for (volatile int i = 0; i < 1000000; i = i + 1)
		;
}
} // namespace shop

int main(int argc, char **)
{
	while (std::clock() < CLOCKS_PER_SEC / 10)
		shop::Basket<std::string>::weigh({}, argc > 1);
}
