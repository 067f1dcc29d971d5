// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/percent.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static struct op_percent format(double percent, bool with_sign)
{
	struct op_percent result = { "      0" };

	if (fabs(percent) > 0.001)
		snprintf(result.text, sizeof(result.text), with_sign ? "%+7.4f" : "%7.4f", percent);
	else if (percent != 0)
		snprintf(result.text, sizeof(result.text), with_sign ? "%+7.1e" : "%7.1e", percent);
	if (!strncmp(result.text, "100.", 4))
		result.text[7] = '\0';
	return result;
}

struct op_percent op_percent_of(uint64_t count, uint64_t total)
{
	double percent = op_share(count, total), scaled = percent * 10000 + 0.5;
	double fraction = scaled - floor(scaled);

	/* printf() would take a tenth of a long report's time. It is left the close calls. */
	if (percent < 0.002 || percent > 99 || fraction < 0.001 || fraction > 0.999)
		return format(percent, false);

	struct op_percent result = { "  .    " };

	for (unsigned digits = scaled, at = 7; at-- > 0 && (digits || at); digits /= 10) {
		at -= at == 2;
		result.text[at] = '0' + digits % 10;
	}
	return result;
}

struct op_percent op_percent_change(double percent)
{
	return format(percent, true);
}
