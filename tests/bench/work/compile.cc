// SPDX-License-Identifier: GPL-3.0-or-later
// Work for the compiler. It is never run.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

template <typename Key> std::vector<Key> by_frequency(const std::vector<Key> &keys)
{
	std::map<Key, int> counts;
	std::vector<Key> sorted = keys;

	for (const Key &key : keys)
		counts[key]++;
	std::sort(sorted.begin(), sorted.end(),
		  [&](const Key &a, const Key &b) { return counts[a] > counts[b]; });
	return sorted;
}

template std::vector<std::string> by_frequency(const std::vector<std::string> &);
