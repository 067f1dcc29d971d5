// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/xen/toolstack.h"

#include "daemon/vmm/xen/xenstore.h"
#include "libutil/text.h"

static char *read_name(struct op_xenstore *store, uint32_t id)
{
	char *name = op_xenstore_read(store, id, "name");

	return name || asprintf(&name, "domain%u", id) >= 0 ? name : NULL;
}

/* 0 if the key is missing, or holds no domain's id. */
static uint32_t read_id(struct op_xenstore *store, uint32_t domain, const char *key)
{
	op_autofree char *text = op_xenstore_read(store, domain, key);
	uint64_t id;

	return text && op_span_number(op_span_of(text), 10, &id) && id <= UINT16_MAX ? id : 0;
}

/* libxl links the two both ways, in keys that neither can write. */
static uint32_t read_served_guest(struct op_xenstore *store, uint32_t id)
{
	uint32_t guest = read_id(store, id, "target");

	return guest && read_id(store, guest, "image/device-model-domid") == id ? guest : 0;
}

struct op_error *op_toolstack_read(op_facts_list *list)
{
	op_cleanup(op_xenstore_closep) struct op_xenstore *store = NULL;

	OP_TRY(op_xenstore_open(&store));
	op_vec_each(facts, list) {
		facts->name = read_name(store, facts->id);
		facts->start_time = op_xenstore_start_time(store, facts->id);
		facts->serves = facts->id ? read_served_guest(store, facts->id) : 0;
		if (facts->serves)
			facts->served_name = read_name(store, facts->serves);
	}
	return NULL;
}
