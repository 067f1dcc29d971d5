// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/recover.h"

#include "daemon/source/xenoprof/counters.h"
#include "daemon/source/xenoprof/handshake.h"
#include "daemon/source/xenoprof/invite.h"
#include "daemon/source/xenoprof/lock.h"
#include "daemon/vmm/xen/xen.h"

/* A guest can forge an invitation. That only makes us wait until a request times out. */
static void dismiss(struct op_xenstore *store, uint32_t domain)
{
	if (!op_is_invited(store, domain))
		return;
	op_error_free(op_request(store, (struct op_named_domain){ domain, "" }, OP_VERB_LEAVE));
	op_uninvite(store, domain);
}

static void dismiss_active_guests(void)
{
	op_cleanup(op_vmm_closep) struct op_vmm *vmm = NULL;
	op_cleanup(op_xenstore_closep) struct op_xenstore *store = NULL;
	op_autovec op_domain_states states = { 0 };

	if (op_failed(op_xen_connect(&vmm)) || op_failed(op_xenstore_open(&store)) ||
	    op_failed(vmm->ops->list_domains(vmm, &states)))
		return;
	/* Xen forgets its list when the last joined domain leaves, so those go last. */
	op_vec_each(state, &states)
		if (!op_has_joined(store, state->id))
			dismiss(store, state->id);
	op_vec_each(state, &states)
		dismiss(store, state->id);
}

void op_xenoprof_recover_locked(struct op_xenoprof *xen, const struct op_notifier *notifier)
{
	bool taken = op_mark_is_set(OP_MARK_COUNTERS) && op_counters_are_taken(xen);

	/* Guests can leave only between the stop and the release. */
	if (taken)
		op_xenoprof_step(xen, OP_XENOPROF_STOP);
	if (op_mark_is_set(OP_MARK_INVITATIONS)) {
		dismiss_active_guests();
		if (taken)
			op_counters_unlist_active(xen);
	}
	op_mark_clear(OP_MARK_INVITATIONS);
	if (taken) {
		op_counters_release(xen);
		op_notify(notifier, OP_NOTICE,
			  "Released the counters and rings that a killed profiler left in Xen.");
	}
	op_mark_clear(OP_MARK_COUNTERS);
}

struct op_error *op_xenoprof_recover(const struct op_notifier *notifier)
{
	op_autoclose int lock = -1;
	op_cleanup(op_xenoprof_disconnectp) struct op_xenoprof *xen = NULL;

	if (!op_mark_is_set(OP_MARK_COUNTERS) && !op_mark_is_set(OP_MARK_INVITATIONS))
		return NULL;

	struct op_error *err = op_xenoprof_lock(true, &lock);

	if (err && err->code == OP_ERR_BUSY) {
		op_error_free(err);
		return NULL;
	}
	OP_TRY(err);
	OP_TRY(op_xenoprof_connect(&xen));
	op_xenoprof_recover_locked(xen, notifier);
	return NULL;
}
