// SPDX-License-Identifier: GPL-3.0-or-later
/* Keys below a domain's home in xenstore. What a guest can write there is hostile text. */
#pragma once

#include <stdint.h>

#include "libutil/error.h"

/* In place of a domain id: our own home. */
#define OP_XENSTORE_SELF UINT32_MAX

struct op_xenstore;

op_must_check struct op_error *op_xenstore_open(struct op_xenstore **ret);
void op_xenstore_close(struct op_xenstore *store);
OP_DEFINE_CLEANUP(struct op_xenstore, op_xenstore_close)

/* To be freed. NULL if the key is missing. */
char *op_xenstore_read(struct op_xenstore *store, uint32_t domain, const char *key);
bool op_xenstore_holds(struct op_xenstore *store, uint32_t domain, const char *key,
		       const char *value);
op_must_check struct op_error *op_xenstore_write(struct op_xenstore *store, uint32_t domain,
						 const char *key, const char *value);
void op_xenstore_remove(struct op_xenstore *store, uint32_t domain, const char *key);

/* When the tool stack started the domain, as text to be freed, or NULL. */
char *op_xenstore_start_time(struct op_xenstore *store, uint32_t domain);

/* While a key is watched, each change to it makes op_xenstore_fd() readable. */
bool op_xenstore_watch(struct op_xenstore *store, uint32_t domain, const char *key);
void op_xenstore_unwatch(struct op_xenstore *store, uint32_t domain, const char *key);
int op_xenstore_fd(struct op_xenstore *store);
/* Takes pending changes without waiting, and tells whether there were any. */
bool op_xenstore_changed(struct op_xenstore *store);
