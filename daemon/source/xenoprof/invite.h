// SPDX-License-Identifier: GPL-3.0-or-later
/* dom0's side of the handshake with active guests. */
#pragma once

#include "daemon/source/xenoprof/program.h"
#include "daemon/vmm/selection.h"
#include "daemon/vmm/xen/xenstore.h"

op_must_check struct op_error *op_invite(struct op_xenstore *store, uint32_t domain,
					 const struct op_program_request *request);
void op_uninvite(struct op_xenstore *store, uint32_t domain);

/* False too for a domain that is gone. */
bool op_is_invited(struct op_xenstore *store, uint32_t domain);
/* By its own last word. */
bool op_has_joined(struct op_xenstore *store, uint32_t domain);

/* Makes a request, and waits a bounded time for it to be met. The error says what to run there. */
op_must_check struct op_error *op_request(struct op_xenstore *store, struct op_named_domain guest,
					  const char *verb);
