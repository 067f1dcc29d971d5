// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/vmm/domain_table.h"

#include "libutil/clock.h"

/* Far more than Xen's account has been seen to step back. */
#define MAX_STEP_BACK_NS OP_NS_PER_S

/*
 * A reboot gets a new id as a rule, but keeps the UUID, and ids are used again in the end. Then
 * the CPU time tells: it has fallen far, to no more than a domain can earn in @elapsed_ns.
 */
static bool is_same_domain(const struct op_domain_state *known, const struct op_domain_state *now,
			   uint64_t elapsed_ns)
{
	bool has_restarted = now->cpu_ns + MAX_STEP_BACK_NS < known->cpu_ns &&
			     now->cpu_ns <= elapsed_ns * now->vcpus;

	return known->type == now->type && !memcmp(known->uuid, now->uuid, sizeof(now->uuid)) &&
	       !has_restarted;
}

static struct op_listed_domain follow(struct op_domain_table *table,
				      const struct op_domain_state *state, uint64_t elapsed_ns,
				      bool counting)
{
	const struct op_listed_domain *known = op_domain_table_find(table, state->id);
	struct op_listed_domain entry = { 0 };

	if (known && is_same_domain(&known->state, state, elapsed_ns)) {
		entry = *known;
	} else {
		entry.serial = ++table->last_serial;
		/* It may be an old domain with a new UUID, which XAPI gives after a migration. */
		if (state->cpu_ns > elapsed_ns * state->vcpus)
			entry.state.cpu_ns = state->cpu_ns;
	}

	uint64_t highest_ns = entry.state.cpu_ns;
	uint64_t gained_ns = op_cpu_time_gain(&highest_ns, state->cpu_ns);

	entry.state = *state;
	entry.state.cpu_ns = highest_ns;
	entry.ran_ns += counting ? gained_ns : 0;
	return entry;
}

bool op_domain_table_update(struct op_domain_table *table, const op_domain_states *states,
			    uint64_t now_ns, bool counting)
{
	struct op_listed_domain *entries = calloc(states->count + 1, sizeof(*entries));

	if (!entries)
		return false;
	for (size_t i = 0; i < states->count; i++)
		entries[i] = follow(table, &states->items[i], now_ns - table->listed_ns, counting);
	free(table->entries.items);
	table->entries.items = entries;
	table->entries.count = table->entries.capacity = states->count;
	table->listed_ns = now_ns;
	return true;
}

static int compare_id(const void *id, const void *entry)
{
	return OP_COMPARE(*(const uint32_t *)id,
			  ((const struct op_listed_domain *)entry)->state.id);
}

struct op_listed_domain *op_domain_table_find(const struct op_domain_table *table, uint32_t id)
{
	if (!table->entries.count)
		return NULL;
	return bsearch(&id, table->entries.items, table->entries.count,
		       sizeof(*table->entries.items), compare_id);
}

void op_domain_table_free(struct op_domain_table *table)
{
	op_vec_free(&table->entries);
}
