// SPDX-License-Identifier: GPL-3.0-or-later
// Work for the compiler: a header with very many templates. It is never run.
#include <regex>
#include <string>

std::string without(const std::string &text, const std::string &pattern)
{
	return std::regex_replace(text, std::regex(pattern), "");
}
