// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * What the tool stack has written of a domain in xenstore. Asking waits for xenstored, which can be
 * slow or stopped, so while sampling is on it is done on another thread.
 */
#pragma once

#include "daemon/vmm/xen/xenstore.h"
#include "libutil/timed_call.h"
#include "libutil/vec.h"

struct op_domain_facts {
	/* Asked. */
	uint32_t id;
	uint64_t serial; /* for the asker */

	/* Answered. */
	char *name;	  /* NULL if there was no connection, or no memory */
	char *start_time; /* NULL if the tool stack keeps none */
	uint32_t serves;  /* for a stub domain, the guest whose device model it runs; else 0 */
	char *served_name;
};

typedef OP_VEC(struct op_domain_facts) op_facts_list;

/* Answers each of @list. A domain that has no name there goes by its id. */
void op_toolstack_read(struct op_xenstore *store, op_facts_list *list);

/* Does the same on a connection of its own. Its job is a list from op_facts_list_new(). */
extern const struct op_timed_call op_toolstack_call;

/* NULL when out of memory. */
op_facts_list *op_facts_list_new(void);
void op_facts_list_free(op_facts_list *list);
OP_DEFINE_CLEANUP(op_facts_list, op_facts_list_free)
