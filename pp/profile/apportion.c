// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/apportion.h"

#include "libutil/vec.h"

struct remainder {
	struct op_portion *portion;
	uint64_t size;
};

static unsigned __int128 sum_of_claims(const struct op_portion *portions, size_t nr_portions)
{
	unsigned __int128 sum = 0;

	for (size_t i = 0; i < nr_portions; i++)
		sum += portions[i].claim;
	return sum ?: 1;
}

static int largest_first(const void *a, const void *b)
{
	const struct remainder *x = a, *y = b;

	return OP_COMPARE(y->size, x->size) ?: OP_COMPARE(x->portion, y->portion);
}

struct op_error *op_apportion_by_remainder(struct op_portion *portions, size_t nr_portions,
					   uint64_t count)
{
	op_autofree struct remainder *remainders = calloc(nr_portions + 1, sizeof(*remainders));
	unsigned __int128 total = sum_of_claims(portions, nr_portions);
	uint64_t left = count;

	OP_TRY_ALLOC(remainders);
	for (size_t i = 0; i < nr_portions; i++) {
		unsigned __int128 quota = (unsigned __int128)count * portions[i].claim;

		portions[i].count = quota / total;
		remainders[i] = (struct remainder){ &portions[i], quota % total };
		left -= portions[i].count;
	}
	qsort(remainders, nr_portions, sizeof(*remainders), largest_first);
	for (size_t i = 0; i < OP_MIN(left, nr_portions); i++)
		remainders[i].portion->count++;
	return NULL;
}

void op_apportion_in_order(struct op_portion *portions, size_t nr_portions, uint64_t count,
			   uint32_t phase)
{
	unsigned __int128 total = sum_of_claims(portions, nr_portions);
	unsigned __int128 carried = total * phase >> 32;

	for (size_t i = 0; i < nr_portions; i++) {
		carried += (unsigned __int128)count * portions[i].claim;
		portions[i].count = carried / total;
		carried %= total;
	}
}
