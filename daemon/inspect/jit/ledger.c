// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/ledger.h"

#include "daemon/inspect/jit/reason.h"

/*
 * With more entries in a user's ledgers, an address gets one for all of its slices. It is then in
 * doubt in all of them if it was in any.
 */
#define FINE_ENTRIES (128 << 10)
/* Of all ledgers. One may grow as large as the room that is left, so that it leaves some. */
#define MAX_ENTRIES (1 << 20)
/* About the bytes on disk of a late name, without its text. */
#define ROW_OVERHEAD 8

void op_jit_ledger_free(struct op_jit_ledger *ledger)
{
	op_vec_free(&ledger->entries);
	op_index_free(&ledger->latest);
	*ledger = (struct op_jit_ledger){ 0 };
}

static uint64_t hash_of(const struct op_jit_entry *entry)
{
	return op_hash(entry->name, entry->question.address);
}

static uint32_t find_latest(const struct op_jit_ledger *ledger, const struct op_jit_entry *entry)
{
	op_index_each(id, &ledger->latest, hash_of(entry)) {
		const struct op_jit_entry *known = &ledger->entries.items[id];

		if (known->name == entry->name &&
		    known->question.address == entry->question.address)
			return id;
	}
	return OP_NONE;
}

static bool make_latest(struct op_jit_ledger *ledger, uint32_t id)
{
	const struct op_jit_entry *entry = &ledger->entries.items[id];
	uint32_t before = find_latest(ledger, entry);

	if (before == OP_NONE)
		return op_index_add(&ledger->latest, hash_of(entry), id);
	op_index_renumber(&ledger->latest, hash_of(entry), before, id);
	return true;
}

static bool append(struct op_jit_ledger *ledger, struct op_share *share,
		   const struct op_jit_entry *entry)
{
	op_share_take(share, OP_POOL_JIT_LEDGERS, 1);
	return op_vec_push(&ledger->entries, *entry) &&
	       make_latest(ledger, ledger->entries.count - 1);
}

/* A map has no times, so all samples between two of its changes share one fate. */
static bool shares_fate(const struct op_jit_entry *known, const struct op_jit_runtime *runtime)
{
	return known->name && !runtime->files->marker.path &&
	       known->question.during.earliest_ns > runtime->changed_ns;
}

bool op_jit_ledger_add(struct op_jit_ledger *ledger, struct op_jit_runtime *runtime,
		       const struct op_jit_entry *entry, bool may_grow)
{
	struct op_share *share = runtime->share;
	const uint64_t own = share->used[OP_POOL_JIT_LEDGERS];
	const bool has_room = op_share_soft_room(share, OP_POOL_JIT_LEDGERS, MAX_ENTRIES);
	uint32_t id = find_latest(ledger, entry);

	ledger->first_ns = OP_MIN(ledger->first_ns ?: UINT64_MAX, entry->first_ns);
	ledger->last_ns = OP_MAX(ledger->last_ns, entry->last_ns);
	if (id == OP_NONE && !may_grow)
		return true;
	if (id == OP_NONE && (!has_room || own + ledger->entries.count >= MAX_ENTRIES)) {
		runtime->has_too_many_unknown |= !entry->name;
		if (!has_room && !entry->name && op_jit_runtime_has_names(runtime))
			op_share_exceed(share, OP_POOL_JIT_LEDGERS);
		return true;
	}
	if (id == OP_NONE)
		return append(ledger, share, entry);

	struct op_jit_entry *known = &ledger->entries.items[id];

	if (known->last_ns != entry->last_ns && may_grow && has_room && own < FINE_ENTRIES &&
	    !shares_fate(known, runtime))
		return append(ledger, share, entry);

	struct op_jit_when *during = &known->question.during;

	during->earliest_ns = OP_MIN(during->earliest_ns, entry->question.during.earliest_ns);
	during->latest_ns = OP_MAX(during->latest_ns, entry->question.during.latest_ns);
	known->question.is_inherited &= entry->question.is_inherited;
	known->first_ns = OP_MIN(known->first_ns, entry->first_ns);
	known->last_ns = OP_MAX(known->last_ns, entry->last_ns);
	return true;
}

/* False if its user cannot afford @text. */
static bool pay_for_row(struct op_jit_runtime *runtime, const char *text)
{
	const struct op_addition row = { OP_FLOW_LATE_NAMES, text, ROW_OVERHEAD };

	if (!op_share_affords(runtime->share, NULL, row)) {
		op_jit_runtime_exceed(runtime, OP_FLOW_LATE_NAMES);
		return false;
	}
	op_share_pay(runtime->share, NULL, row);
	return true;
}

/* Makes @answer final if its name is beyond the user's share. */
static bool revise_entry(struct op_jit_entry *entry, struct op_jit_answer *answer,
			 struct op_jit_runtime *runtime, struct op_late_names *out)
{
	uint64_t address = entry->question.address;
	struct op_late_name row = {
		.kind = answer->is_hindsight ? OP_LATE_HINDSIGHT : OP_LATE_NAME,
		.pid = runtime->process->pid,
		.first_ns = entry->first_ns,
		.last_ns = entry->last_ns,
		.address = address,
		.was = entry->name,
		.name = answer->name ? *answer->name
				     : (struct op_code_name){ address, address, "" },
	};

	/* What the history has had to forget is no reason to take a name back. */
	if (!answer->name && !answer->is_doubt)
		return true;
	entry->name = op_code_name_hash(row.name.text);
	/* The old name is wrong, so it must go even if the new one cannot come. */
	if (entry->name && entry->name != row.was && !pay_for_row(runtime, row.name.text)) {
		row.kind = OP_LATE_NAME;
		row.name = (struct op_code_name){ address, address, "" };
		entry->name = 0;
		answer->is_final = true;
	}
	return entry->name == row.was || op_late_names_add(out, row);
}

static bool revise_reason(struct op_jit_ledger *ledger, struct op_jit_runtime *runtime,
			  struct op_late_names *out)
{
	op_autobuffer struct op_buffer reason = { 0 };

	op_jit_explain(runtime, &reason);
	if (reason.failed)
		return false;

	const struct op_excess_text excess = op_share_excess(runtime->share, OP_FLOW_LATE_NAMES);
	struct op_late_name row = { .kind = OP_LATE_REASON,
				    .pid = runtime->process->pid,
				    .first_ns = ledger->first_ns,
				    .last_ns = ledger->last_ns,
				    .name.text = op_buffer_text(&reason) };

	if (!reason.size || ledger->reason == op_code_name_hash(row.name.text))
		return true;
	if (!pay_for_row(runtime, row.name.text))
		row.name.text = excess.text;

	const uint64_t before = ledger->reason;

	ledger->reason = op_code_name_hash(row.name.text);
	return ledger->reason == before || op_late_names_add(out, row);
}

bool op_jit_ledger_revise(struct op_jit_ledger *ledger, struct op_jit_runtime *runtime,
			  struct op_late_names *out)
{
	size_t kept = 0;

	if (!op_jit_runtime_has_names(runtime))
		return revise_reason(ledger, runtime, out);
	op_index_clear(&ledger->latest);
	op_vec_each(entry, &ledger->entries) {
		struct op_jit_answer answer = op_jit_runtime_ask(runtime, &entry->question);

		runtime->has_doubt |= answer.is_doubt;
		if (!revise_entry(entry, &answer, runtime, out))
			return false;
		if (answer.is_final)
			continue;
		ledger->entries.items[kept] = *entry;
		if (!make_latest(ledger, kept++))
			return false;
	}
	ledger->entries.count = kept;
	return revise_reason(ledger, runtime, out);
}
