// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xenoprof/invite.h"

#include <inttypes.h>
#include <poll.h>

#include "daemon/source/xenoprof/handshake.h"
#include "libutil/clock.h"

#define ANSWER_TIMEOUT_NS (20 * OP_NS_PER_S)

struct op_error *op_invite(struct op_xenstore *store, uint32_t domain,
			   const struct op_program_request *request)
{
	op_autobuffer struct op_buffer text = { 0 };

	op_buffer_printf(&text, "%u", request->callgraph);
	for (size_t i = 0; i < request->nr_specs; i++) {
		op_buffer_puts(&text, " ");
		op_event_spec_format(&text, &request->specs[i]);
	}
	OP_TRY(op_buffer_check(&text));
	return op_xenstore_write(store, domain, OP_KEY_INVITATION, text.data);
}

void op_uninvite(struct op_xenstore *store, uint32_t domain)
{
	op_xenstore_remove(store, domain, OP_KEY_INVITATION);
	op_xenstore_remove(store, domain, OP_KEY_REQUEST);
}

bool op_is_invited(struct op_xenstore *store, uint32_t domain)
{
	op_autofree char *invitation = op_xenstore_read(store, domain, OP_KEY_INVITATION);

	return invitation;
}

bool op_has_joined(struct op_xenstore *store, uint32_t domain)
{
	op_autofree char *answer = op_xenstore_read(store, domain, OP_KEY_ANSWER);
	struct op_span rest = op_span_of(answer ? answer : "");

	return op_span_eat(&rest, OP_VERB_JOIN);
}

static bool await_answer(struct op_xenstore *store, uint32_t domain, const char *request)
{
	uint64_t deadline_ns = op_clock_ns(CLOCK_MONOTONIC) + ANSWER_TIMEOUT_NS;

	for (uint64_t now_ns; (now_ns = op_clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
		op_xenstore_changed(store);

		op_autofree char *answer = op_xenstore_read(store, domain, OP_KEY_ANSWER);
		struct op_span rest = op_span_of(answer ? answer : "");
		bool refused = op_span_eat(&rest, OP_REFUSAL);

		if (op_span_is(rest, request))
			return !refused;
		if (!op_xenstore_holds(store, domain, OP_KEY_PRESENT, "1"))
			return false;
		poll(&(struct pollfd){ op_xenstore_fd(store), POLLIN, 0 }, 1,
		     (deadline_ns - now_ns) / OP_NS_PER_MS + 1);
	}
	return false;
}

struct op_error *op_request(struct op_xenstore *store, struct op_named_domain guest,
			    const char *verb)
{
	char request[48];

	snprintf(request, sizeof(request), "%s%" PRIu64, verb, op_clock_ns(CLOCK_REALTIME));
	OP_TRY(op_xenstore_write(store, guest.id, OP_KEY_REQUEST, request));

	bool met = op_xenstore_watch(store, guest.id, OP_KEY_FOLDER) &&
		   await_answer(store, guest.id, request);

	op_xenstore_unwatch(store, guest.id, OP_KEY_FOLDER);
	if (met)
		return NULL;
	/* A late guest must not act on it. */
	op_xenstore_remove(store, guest.id, OP_KEY_REQUEST);
	return op_error_new(OP_ERR_NOT_FOUND,
			    "waiting for the active domain %u (%s); run `opcontrol --start` there "
			    "(after `opcontrol --shutdown`, "
			    "if it is already profiling), then `opcontrol --start` here",
			    guest.id, guest.name);
}
