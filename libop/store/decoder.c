// SPDX-License-Identifier: GPL-3.0-or-later
#include "libop/store/decoder.h"

void op_decoder_free(struct op_decoder *decoder)
{
	op_slice_free(decoder->slice);
	op_error_free(decoder->error);
	op_vec_free(&decoder->sources);
	op_vec_free(&decoder->outcomes);
	op_vec_free(&decoder->strings);
	op_vec_free(&decoder->kinds);
	op_vec_free(&decoder->programs);
	op_vec_free(&decoder->circumstances);
	op_vec_free(&decoder->threads);
	op_vec_free(&decoder->owners);
}

void op_decoder_fail(struct op_decoder *decoder, struct op_error *err)
{
	if (decoder->in.failed)
		op_error_free(err);
	else
		decoder->error = err;
	op_cursor_fail(&decoder->in);
}

bool op_decoder_allows(struct op_decoder *decoder, uint64_t count, size_t limit)
{
	if (count > limit)
		op_decoder_fail(decoder,
				op_error_new(OP_ERR_LIMIT,
					     "a table has more than the limit of %zu rows", limit));
	return count <= limit;
}

void *op_decoder_table(struct op_decoder *decoder, size_t row_size, size_t nr_fields, size_t limit,
		       size_t *ret_count)
{
	uint64_t count = get(decoder);

	op_decoder_allows(decoder, count, limit);
	count = below(decoder, count, decoder->in.left / nr_fields + 1);

	void *rows = calloc(count + 1, row_size);

	if (!rows)
		op_decoder_fail(decoder, op_error_no_memory());
	*ret_count = rows ? count : 0;
	return rows;
}
