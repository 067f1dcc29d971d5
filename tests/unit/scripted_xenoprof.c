// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/scripted_xenoprof.h"

#include <errno.h>
#include <poll.h>

#include "daemon/source/xenoprof/handshake.h"
#include "daemon/source/xenoprof/hypercall.h"
#include "daemon/source/xenoprof/lock.h"
#include "daemon/vmm/xen/xenstore.h"

struct scripted_xenoprof xenoprof; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

static bool is_killed(void)
{
	return xenoprof.kill_after && xenoprof.nr_calls >= xenoprof.kill_after;
}

static bool is_locked(void)
{
	return xenoprof.lock >= 0 && !poll(&(struct pollfd){ xenoprof.lock, POLLIN, 0 }, 1, 0);
}

struct op_error *op_xenoprof_lock(bool briefly, int *ret)
{
	int ends[2];

	(void)briefly;
	if (xenoprof.locked_by_another)
		return op_error_new(OP_ERR_BUSY, "another profiler has the scripted lock");
	require(!is_locked() && !pipe(ends));
	op_closep(&xenoprof.lock);
	xenoprof.lock = ends[0];
	*ret = ends[1];
	return NULL;
}

static bool *mark_of(const char *mark)
{
	return strcmp(mark, OP_MARK_COUNTERS) ? &xenoprof.invitations_marked
					      : &xenoprof.counters_marked;
}

bool op_mark_is_set(const char *mark)
{
	return *mark_of(mark);
}

struct op_error *op_mark_set(const char *mark)
{
	*mark_of(mark) |= !is_killed();
	return NULL;
}

void op_mark_clear(const char *mark)
{
	*mark_of(mark) &= is_killed();
}

struct op_error *op_xenoprof_connect(struct op_xenoprof **ret)
{
	*ret = (struct op_xenoprof *)&xenoprof;
	return NULL;
}

void op_xenoprof_disconnect(struct op_xenoprof *xen)
{
	(void)xen;
}

/* Notes a call. Returns 0 if it may go ahead, which it may only when it is @allowed. */
static int enter(const char *name, bool allowed)
{
	if (is_killed())
		return ESRCH;
	require(is_locked());
	op_buffer_printf(&xenoprof.calls, "%s ", name);
	if (++xenoprof.nr_calls == xenoprof.fail_at)
		return ENOMEM;
	if (!xenoprof.cpu_type)
		return ENOSYS;
	return allowed ? 0 : EPERM;
}

/* A call that takes the counters from one state to another. */
static int advance(const char *name, bool allowed, enum counters_state next)
{
	int errnum = enter(name, allowed);

	if (!errnum)
		xenoprof.counters = next;
	return errnum;
}

static int reset_list(const char *name, bool passive)
{
	int errnum = enter(name, xenoprof.counters != COUNTERS_FREE);

	for (size_t id = 0; !errnum && id < MAX_DOMAINS; id++)
		*(passive ? &xenoprof.domains[id].passive : &xenoprof.domains[id].active) = false;
	return errnum;
}

static int set_dom0_joined(const char *name, bool joined)
{
	int errnum =
		enter(name, xenoprof.domains[0].active && xenoprof.counters != COUNTERS_RUNNING);

	if (!errnum)
		xenoprof.dom0_joined = xenoprof.domains[0].has_own_rings = joined;
	return errnum;
}

int op_xenoprof_step(struct op_xenoprof *xen, enum op_xenoprof_step step)
{
	enum counters_state now = xenoprof.counters;

	(void)xen;
	/* These free the rings of a destroyed domain, mapped or not. */
	if (step == OP_XENOPROF_RELEASE_COUNTERS || step == OP_XENOPROF_RESET_PASSIVE_LIST)
		assert_int_equal(xenoprof.mappings, 0);
	switch (step) {
	case OP_XENOPROF_RESET_ACTIVE_LIST:
		return reset_list("reset_active", false);
	case OP_XENOPROF_RESET_PASSIVE_LIST:
		return reset_list("reset_passive", true);
	case OP_XENOPROF_RESERVE_COUNTERS:
		return advance("reserve", now == COUNTERS_OWNED, COUNTERS_RESERVED);
	case OP_XENOPROF_SETUP_EVENTS:
		return advance("setup", now == COUNTERS_RESERVED, COUNTERS_READY);
	case OP_XENOPROF_ENABLE_VIRQ:
		return set_dom0_joined("enable", true);
	case OP_XENOPROF_START:
		return advance("start", now == COUNTERS_READY && xenoprof.dom0_joined,
			       COUNTERS_RUNNING);
	case OP_XENOPROF_STOP:
		return advance("stop", now == COUNTERS_RUNNING, COUNTERS_READY);
	case OP_XENOPROF_DISABLE_VIRQ:
		return set_dom0_joined("disable", false);
	case OP_XENOPROF_RELEASE_COUNTERS:
		return advance("release", now == COUNTERS_RESERVED || now == COUNTERS_READY,
			       COUNTERS_OWNED);
	case OP_XENOPROF_SHUTDOWN:
		return advance("shutdown", now == COUNTERS_OWNED, COUNTERS_FREE);
	default:
		return enter("probe", now != COUNTERS_FREE);
	}
}

int op_xenoprof_init(struct op_xenoprof *xen, struct op_xenoprof_cpu *ret)
{
	(void)xen;
	*ret = (struct op_xenoprof_cpu){ .nr_counters = 2 };
	snprintf(ret->type, sizeof(ret->type), "%s", xenoprof.cpu_type ?: "");
	if (xenoprof.is_in_guest)
		return 0;
	/* Xen would allow it, and later free what its NMI handler uses. */
	assert_true(is_killed() || xenoprof.counters == COUNTERS_FREE);
	xenoprof.backtrace &= is_killed();
	return advance("init", true, COUNTERS_OWNED);
}

static struct op_ring_area area_of(uint32_t domain)
{
	return (struct op_ring_area){ domain, 1, sizeof(struct scripted_ring) };
}

int op_xenoprof_get_buffer(struct op_xenoprof *xen, struct op_ring_area *ret)
{
	int errnum = enter("get_buffer", xenoprof.counters != COUNTERS_FREE);

	(void)xen;
	xenoprof.domains[0].has_own_rings |= !errnum;
	*ret = area_of(0);
	return errnum;
}

int op_xenoprof_set_active(struct op_xenoprof *xen, uint32_t domain)
{
	int errnum = enter(domain ? "active" : "dom0", xenoprof.counters == COUNTERS_OWNED);

	(void)xen;
	/* Xen would crash when that guest gave back rings that it does not have. */
	assert_true(errnum || !domain || xenoprof.domains[domain].has_own_rings);
	xenoprof.domains[domain].active |= !errnum;
	return errnum;
}

int op_xenoprof_set_passive(struct op_xenoprof *xen, uint32_t domain, struct op_ring_area *ret)
{
	int errnum = enter("passive", xenoprof.counters == COUNTERS_OWNED);

	(void)xen;
	if (!errnum && !script.domains[domain].exists)
		errnum = EINVAL;
	if (!errnum && xenoprof.domains[domain].has_own_rings)
		errnum = EBUSY;
	xenoprof.domains[domain].passive |= !errnum;
	*ret = area_of(domain);
	return errnum;
}

int op_xenoprof_set_counter(struct op_xenoprof *xen, unsigned counter, const struct op_event *event,
			    const struct op_counter_code *code)
{
	(void)xen, (void)counter, (void)code;
	return enter(event ? "counter" : "counter_off", xenoprof.counters == COUNTERS_RESERVED);
}

int op_xenoprof_set_backtrace(struct op_xenoprof *xen, unsigned depth)
{
	int errnum = enter("backtrace", xenoprof.counters != COUNTERS_FREE);

	(void)xen;
	/* Reading the stack of any other guest can hang the host. */
	for (size_t id = 0; id < MAX_DOMAINS; id++)
		assert_true(!xenoprof.domains[id].passive ||
			    script.domains[id].state.type == OP_DOMAIN_PV);
	xenoprof.backtrace = !errnum && depth;
	return errnum;
}

int op_xenoprof_map(struct op_xenoprof *xen, const struct op_ring_area *area, void **ret)
{
	(void)xen;
	xenoprof.mappings++;
	*ret = &xenoprof.domains[area->address].ring;
	return 0;
}

void op_xenoprof_unmap(struct op_xenoprof *xen, const struct op_ring_area *area, void *mapping)
{
	(void)xen, (void)area, (void)mapping;
	xenoprof.mappings--;
}

struct op_error *op_xenstore_open(struct op_xenstore **ret)
{
	*ret = (struct op_xenstore *)xenoprof.keys;
	return NULL;
}

void op_xenstore_close(struct op_xenstore *store)
{
	(void)store;
}

/* A free place has the domain 0 and the key "". */
static struct xenstore_key *find_key(uint32_t domain, const char *key)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(xenoprof.keys); i++)
		if (xenoprof.keys[i].domain == domain && !strcmp(xenoprof.keys[i].key, key))
			return &xenoprof.keys[i];
	return NULL;
}

static void put_key(uint32_t domain, const char *key, const char *value)
{
	struct xenstore_key *place = find_key(domain, key) ?: find_key(0, "");

	require(place);
	place->domain = domain;
	snprintf(place->key, sizeof(place->key), "%s", key);
	snprintf(place->value, sizeof(place->value), "%s", value);
}

char *op_xenstore_read(struct op_xenstore *store, uint32_t domain, const char *key)
{
	const struct xenstore_key *found = find_key(domain, key);

	require(store);
	return found ? strdup(found->value) : NULL;
}

bool op_xenstore_holds(struct op_xenstore *store, uint32_t domain, const char *key,
		       const char *value)
{
	op_autofree char *found = op_xenstore_read(store, domain, key);

	return found && !strcmp(found, value);
}

/* What the recorder in an active guest does. */
static void meet_request(uint32_t id, const char *request)
{
	struct xenoprof_domain *domain = &xenoprof.domains[id];
	int verb_size = strcspn(request, " ");
	bool leaves = !strncmp(request, OP_VERB_LEAVE, verb_size);

	op_buffer_printf(&xenoprof.calls, "[%.*s] ", verb_size, request);
	assert_int_not_equal(xenoprof.counters, COUNTERS_RUNNING);
	domain->has_own_rings = !leaves && !domain->only_pretends;
	put_key(id, OP_KEY_ANSWER, request);
}

struct op_error *op_xenstore_write(struct op_xenstore *store, uint32_t domain, const char *key,
				   const char *value)
{
	(void)store;
	if (is_killed())
		return op_error_new(OP_ERR_DENIED, "the recorder is dead");
	put_key(domain, key, value);
	if (!strcmp(key, OP_KEY_REQUEST) && find_key(domain, OP_KEY_PRESENT))
		meet_request(domain, value);
	return NULL;
}

void op_xenstore_remove(struct op_xenstore *store, uint32_t domain, const char *key)
{
	struct xenstore_key *found = find_key(domain, key);

	(void)store;
	if (found && !is_killed())
		*found = (struct xenstore_key){ 0 };
}

bool op_xenstore_watch(struct op_xenstore *store, uint32_t domain, const char *key)
{
	(void)store, (void)domain, (void)key;
	return true;
}

void op_xenstore_unwatch(struct op_xenstore *store, uint32_t domain, const char *key)
{
	(void)store, (void)domain, (void)key;
}

int op_xenstore_fd(struct op_xenstore *store)
{
	(void)store;
	return -1;
}

bool op_xenstore_changed(struct op_xenstore *store)
{
	(void)store;
	return false;
}

int xenoprof_begin(void **state)
{
	xenoprof = (struct scripted_xenoprof){ .cpu_type = "x86-64/family10", .lock = -1 };
	return script_begin(state);
}

int xenoprof_end(void **state)
{
	assert_false(is_locked());
	op_closep(&xenoprof.lock);
	op_buffer_free(&xenoprof.calls);
	return script_end(state);
}

void log_sample(uint32_t domain, enum op_mode mode, uint64_t address)
{
	struct scripted_ring *ring = &xenoprof.domains[domain].ring;

	assert_int_equal(xenoprof.counters, COUNTERS_RUNNING);
	assert_true(xenoprof.domains[domain].passive || xenoprof.domains[domain].active);
	ring->entries[ring->head].address = address;
	ring->entries[ring->head].mode = mode;
	ring->head = (ring->head + 1) % RING_ENTRIES;
}

void assert_xen_is_as_it_was(void)
{
	assert_int_equal(xenoprof.counters, COUNTERS_FREE);
	assert_int_equal(xenoprof.mappings, 0);
	assert_false(xenoprof.counters_marked);
	for (size_t id = 0; id < MAX_DOMAINS; id++) {
		const struct xenoprof_domain *domain = &xenoprof.domains[id];

		assert_false(domain->passive || domain->active || domain->has_own_rings);
	}
}
