// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Errors are values. A function that can fail returns NULL on success, or an error that the caller
 * owns. A message names the thing, the cause and the remedy, in lower case and with no full stop.
 */
#pragma once

#include <stdbool.h>

#include "libutil/cleanup.h"

enum op_error_code {
	OP_ERR_SYSTEM = 1,
	OP_ERR_NO_MEMORY,
	OP_ERR_USAGE, /* the user asked for something malformed or contradictory */
	OP_ERR_NOT_FOUND,
	OP_ERR_EXISTS,
	OP_ERR_DENIED,
	OP_ERR_BUSY,
	OP_ERR_UNSUPPORTED,
	OP_ERR_CORRUPT, /* outside bytes are not what their format requires */
	OP_ERR_LIMIT,	/* outside bytes exceed a stated limit */
};

struct op_error {
	enum op_error_code code;
	int errnum; /* 0 unless a system call failed */
	const char *message;
};

#define op_error_maker __attribute__((returns_nonnull, warn_unused_result))
#define op_printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

op_error_maker op_printf_like(2) struct op_error *op_error_new(enum op_error_code code,
							       const char *format, ...);

/* "MESSAGE: strerror(@errnum)", with the code that fits @errnum. */
op_error_maker op_printf_like(2) struct op_error *op_error_from_errno(int errnum,
								      const char *format, ...);

/* Needs no memory. */
op_error_maker struct op_error *op_error_no_memory(void);

/* "CONTEXT: MESSAGE". Consumes @cause, and keeps its code. */
op_error_maker op_printf_like(2) struct op_error *op_error_wrap(struct op_error *cause,
								const char *format, ...);

/* "MESSAGE; REMEDY". Consumes @cause, and keeps its code. */
op_error_maker op_printf_like(2) struct op_error *op_error_advise(struct op_error *cause,
								  const char *format, ...);

#ifdef __clang_analyzer__
/* The static analyser ignores returns_nonnull, and would take each error for a success. */
#define op_error_made(call) ((call) ?: (__builtin_unreachable(), NULL))
#define op_error_new(...) op_error_made(op_error_new(__VA_ARGS__))
#define op_error_from_errno(...) op_error_made(op_error_from_errno(__VA_ARGS__))
#define op_error_no_memory() op_error_made(op_error_no_memory())
#define op_error_wrap(...) op_error_made(op_error_wrap(__VA_ARGS__))
#define op_error_advise(...) op_error_made(op_error_advise(__VA_ARGS__))
#endif

/* Accepts NULL. */
void op_error_free(struct op_error *err);
OP_DEFINE_CLEANUP(struct op_error, op_error_free)
#define op_autoerror op_cleanup(op_error_freep)

/* For a failure that needs no words: frees @err, and tells whether there was one. */
static inline bool op_failed(struct op_error *err)
{
	bool failed = err != NULL;

	op_error_free(err);
	return failed;
}

/* Returns the error of @call, if any, from the enclosing function. */
#define OP_TRY(call)                              \
	do {                                      \
		struct op_error *tried_ = (call); \
		if (tried_)                       \
			return tried_;            \
	} while (0)

/* Returns the out-of-memory error from the enclosing function unless @allocated. */
#define OP_TRY_ALLOC(allocated)                      \
	do {                                         \
		if (!(allocated))                    \
			return op_error_no_memory(); \
	} while (0)
