// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/namer.h"

#include "daemon/inspect/jit/owners.h"
#include "daemon/inspect/jit/reason.h"

/* About the bytes on disk of a symbol, without its name. */
#define SYMBOL_OVERHEAD 2

#define STALE_NOTE                                                                             \
	"some of a JVM's code was named by a JIT map that was written before it ran, and may " \
	"have been replaced since: run \"jcmd PID Compiler.perfmap\" just before a recording ends"

/* The samples of this slice that were given one frame. */
struct sighting {
	struct op_jit_owner *owner;
	struct op_jit_question question;
	struct op_frame given;
	uint32_t frame;
	uint64_t good_ns; /* the last time for which the files were read and gave this symbol */
	uint64_t name;	  /* the hash of what settling gave it */
	bool is_refused;  /* it had a name then, which was beyond its user's share */
};

struct op_jit_namer {
	const struct op_tasks *tasks; /* borrowed from the samples; NULL before the first */
	struct op_jit_owners owners;
	OP_VEC(struct sighting) sightings;
	struct op_index by_place;
	uint64_t settled_ns;	/* the start of the slice if it is settled, else 0 */
	uint64_t next_stint_ns; /* by the samples' times; 0 after a pass */
	size_t turn;		/* the owner with which the next revision begins */
};

struct op_jit_namer *op_jit_namer_new(struct op_shares *shares)
{
	struct op_jit_namer *namer = calloc(1, sizeof(*namer));

	if (namer)
		namer->owners.commons.shares = shares;
	return namer;
}

void op_jit_namer_free(struct op_jit_namer *namer)
{
	if (!namer)
		return;
	op_jit_owners_free(&namer->owners);
	op_vec_free(&namer->sightings);
	op_index_free(&namer->by_place);
	free(namer);
}

static struct op_addition addition_of(const struct op_code_name *name)
{
	return (struct op_addition){ OP_FLOW_NAMES, name->text, SYMBOL_OVERHEAD };
}

/* A symbol that the slice has already costs nothing. */
static bool affords(const struct op_share *share, const struct op_code_name *name,
		    const struct op_slice *slice, uint32_t image)
{
	return op_share_affords(share, slice, addition_of(name)) ||
	       op_code_name_find(name, slice, image) != OP_NONE;
}

static uint32_t add_symbol(struct op_share *share, const struct op_code_name *name,
			   struct op_slice *slice, uint32_t image)
{
	size_t known = slice->symbols.count;
	uint32_t symbol = op_code_name_symbol(name, slice, image);

	if (slice->symbols.count > known)
		op_share_pay(share, slice, addition_of(name));
	return symbol;
}

/* The attributor still knows the frames by the symbols that they had before. */
static void unsettle(struct op_jit_namer *namer, struct op_slice *slice)
{
	op_vec_each(sighting, &namer->sightings)
		slice->frames.items[sighting->frame].symbol = sighting->given.symbol;
	namer->settled_ns = 0;
}

static bool is_at(const struct sighting *sighting, const struct op_frame *frame)
{
	return sighting->given.image == frame->image && sighting->given.offset == frame->offset;
}

/* One whose symbol holds at @time_ns too, since the files have had no news; or NULL. */
static struct sighting *find_current(struct op_jit_namer *namer, const struct op_jit_owner *owner,
				     const struct op_frame *frame, uint64_t time_ns)
{
	if (time_ns > owner->runtime.looked_ns)
		return NULL;
	op_index_each(id, &namer->by_place, op_hash(frame->image, frame->offset)) {
		struct sighting *known = &namer->sightings.items[id];

		if (is_at(known, frame) && known->owner == owner &&
		    OP_MIN(known->good_ns, time_ns) > owner->runtime.changed_ns)
			return known;
	}
	return NULL;
}

/* The one with the frame of @fresh, which is added if there is none. NULL when out of memory. */
static struct sighting *find_sighting(struct op_jit_namer *namer, struct sighting fresh,
				      struct op_slice *slice)
{
	uint64_t hash = op_hash(fresh.given.image, fresh.given.offset);

	op_index_each(id, &namer->by_place, hash) {
		struct sighting *known = &namer->sightings.items[id];

		if (is_at(known, &fresh.given) && known->given.symbol == fresh.given.symbol)
			return known;
	}
	fresh.frame = op_slice_named_frame(slice, &fresh.given);
	if (fresh.frame == OP_NONE || !op_vec_push(&namer->sightings, fresh) ||
	    !op_index_add(&namer->by_place, hash, namer->sightings.count - 1))
		return NULL;
	return &namer->sightings.items[namer->sightings.count - 1];
}

/*
 * The symbol "" keeps a frame without a name apart from the others at its address. While a map is
 * read in parts, the samples since its last change get one of their own: unlike the earlier ones,
 * they will not be in doubt.
 */
static uint32_t add_blank(const struct op_jit_runtime *runtime, uint64_t time_ns,
			  struct op_slice *slice)
{
	const struct op_jit_log *map = &runtime->files->of[OP_JIT_MAP].log;
	bool is_apart = map->is_behind && time_ns >= map->written.latest_ns;

	return op_slice_symbol(slice, is_apart ? map->written.latest_ns : 0, 0, "");
}

static struct sighting *ask_anew(struct op_jit_namer *namer, struct op_jit_owner *owner,
				 const struct op_code_site *site, struct op_slice *slice,
				 struct op_frame frame)
{
	uint64_t address = slice->images.items[frame.image].start + frame.offset;
	const struct op_jit_question question = { address,
						  { site->time_ns, site->time_ns },
						  op_jit_owner_inherits(owner, site->region,
									address) };
	const struct op_code_name *name = op_jit_runtime_ask(&owner->runtime, &question).name;
	struct op_share *share = owner->runtime.share;

	frame.symbol = name && affords(share, name, slice, frame.image)
			       ? add_symbol(share, name, slice, frame.image)
			       : add_blank(&owner->runtime, site->time_ns, slice);

	const struct sighting fresh = { .owner = owner, .question = question, .given = frame };
	struct sighting *sighting =
		frame.symbol == OP_NONE ? NULL : find_sighting(namer, fresh, slice);

	if (sighting && site->time_ns <= owner->runtime.looked_ns)
		sighting->good_ns = site->time_ns;
	return sighting;
}

/* After a pass, its stint goes on for a second, so that the samples behind it are drained. */
static void begin_second(struct op_jit_namer *namer, uint64_t time_ns)
{
	if (namer->next_stint_ns)
		op_jit_commons_begin_stint(&namer->owners.commons, false);
	namer->owners.commons.stint_ns = OP_JIT_STINT_NS;
	namer->next_stint_ns = time_ns + OP_NS_PER_S;
}

bool op_jit_namer_name(struct op_jit_namer *namer, const struct op_code_site *site,
		       struct op_slice *slice, struct op_frame *frame)
{
	struct op_jit_owner *owner = op_jit_owners_find(&namer->owners, site->tasks, site->process);

	namer->tasks = site->tasks;
	if (site->time_ns >= namer->next_stint_ns)
		begin_second(namer, site->time_ns);
	if (!owner || !op_jit_runtime_catch_up(&owner->runtime, site->time_ns))
		return false;
	if (namer->settled_ns)
		unsettle(namer, slice);

	struct sighting *sighting = find_current(namer, owner, frame, site->time_ns)
					    ?: ask_anew(namer, owner, site, slice, *frame);

	if (!sighting)
		return false;

	struct op_jit_when *during = &sighting->question.during;

	during->earliest_ns = OP_MIN(during->earliest_ns, site->time_ns);
	during->latest_ns = OP_MAX(during->latest_ns, site->time_ns);
	frame->symbol = sighting->given.symbol;
	return true;
}

static bool settle_sighting(struct sighting *sighting, struct op_slice *slice)
{
	struct op_jit_runtime *runtime = &sighting->owner->runtime;
	struct op_frame *frame = &slice->frames.items[sighting->frame];
	const struct op_jit_answer answer = op_jit_runtime_ask(runtime, &sighting->question);
	const char *text = slice->symbols.items[sighting->given.symbol].name;

	frame->symbol = sighting->given.symbol;
	sighting->is_refused = false;
	if (answer.name && !affords(runtime->share, answer.name, slice, frame->image)) {
		/* If only this slice lacks the room, the name can still come late. */
		sighting->is_refused =
			!op_share_affords(runtime->share, NULL, addition_of(answer.name));
		if (sighting->is_refused)
			op_jit_runtime_exceed(runtime, OP_FLOW_NAMES);
		frame->symbol = OP_NONE;
		sighting->name = 0;
		return true;
	}
	if (answer.name) {
		text = answer.name->text;
		frame->symbol = add_symbol(runtime->share, answer.name, slice, frame->image);
		if (frame->symbol == OP_NONE)
			return false;
	} else if (answer.is_doubt || !*text) {
		text = "";
		frame->symbol = OP_NONE;
		runtime->has_doubt |= answer.is_doubt;
		runtime->has_unknown |= !answer.is_doubt;
		if (answer.is_put_off)
			op_jit_runtime_exceed(runtime, OP_POOL_JIT_SEARCHING);
		if (runtime->is_put_off)
			op_share_exceed(runtime->share, OP_POOL_JIT_READING);
	}
	sighting->name = op_code_name_hash(text);
	if (answer.is_stale && !op_slice_note(slice, OP_NOTE_BLIND_SPOT, STALE_NOTE, 0))
		return false;
	return !answer.is_hindsight ||
	       op_slice_note(slice, OP_NOTE_BLIND_SPOT, OP_HINDSIGHT_NOTE, 0);
}

/* A reason may hold a path that the user chose, and is stored with each image. */
static bool explain(struct op_jit_owner *owner, struct op_slice *slice, uint32_t image)
{
	struct op_share *share = owner->runtime.share;
	const char *before = slice->images.items[image].why_unnamed;
	op_autobuffer struct op_buffer reason = { 0 };

	op_jit_explain(&owner->runtime, &reason);

	const struct op_addition addition = { OP_FLOW_PATHS, op_buffer_text(&reason), 0 };

	if (!owner->ledger.first_ns)
		owner->ledger.reason = op_code_name_hash(addition.text);
	if (reason.failed || !strcmp(before, addition.text))
		return !reason.failed;
	if (!op_share_affords(share, slice, addition))
		return op_slice_explain(slice, image, op_share_excess(share, OP_FLOW_PATHS).text);
	op_share_pay(share, slice, addition);
	return op_slice_explain(slice, image, addition.text);
}

static void begin_pass(struct op_jit_namer *namer)
{
	op_jit_commons_begin_stint(&namer->owners.commons, true);
	namer->next_stint_ns = 0;
}

bool op_jit_namer_settle(struct op_jit_namer *namer, struct op_slice *slice)
{
	op_cleanup(op_map_free) struct op_map by_image = { 0 };

	namer->owners.commons.round++;
	begin_pass(namer);
	op_vec_each(sighting, &namer->sightings)
		if (!op_jit_runtime_read(&sighting->owner->runtime) ||
		    !settle_sighting(sighting, slice) ||
		    (!sighting->name &&
		     !op_map_put(&by_image, sighting->given.image, sighting->owner)))
			return false;
	op_map_each(entry, &by_image)
		if (!explain(entry->value, slice, entry->key))
			return false;
	namer->settled_ns = slice->start_ns;
	return true;
}

bool op_jit_namer_revise(struct op_jit_namer *namer, struct op_late_names *out)
{
	const size_t count = namer->owners.by_process.entries.count, first = namer->turn;
	bool has_put_off = false;

	/* What was read to settle the slice is fresh, unless it was read only in part. */
	namer->owners.commons.round += !namer->settled_ns;
	begin_pass(namer);
	for (size_t i = 0; i < count; i++) {
		struct op_jit_owner *owner =
			namer->owners.by_process.entries.items[(first + i) % count].value;

		if (!owner->ledger.entries.count)
			continue;
		if (owner->runtime.is_put_off)
			owner->runtime.round = namer->owners.commons.round - 1;
		if (!op_jit_runtime_read(&owner->runtime) ||
		    !op_jit_ledger_revise(&owner->ledger, &owner->runtime, out))
			return false;
		/* Those after it come first next time, so that one endless file starves none. */
		if (owner->runtime.is_put_off && !has_put_off) {
			has_put_off = true;
			namer->turn = (first + i) % count + 1;
		}
	}
	return true;
}

void op_jit_namer_forget(struct op_jit_namer *namer)
{
	namer->settled_ns = 0;
	op_map_each(entry, &namer->owners.by_process)
		op_jit_ledger_free(&((struct op_jit_owner *)entry->value)->ledger);
}

/* Out of memory, the rest stay as they were written. */
static void enter_sightings(struct op_jit_namer *namer)
{
	op_shares_renew(namer->owners.commons.shares, OP_POOL_JIT_LEDGERS);
	op_map_each(entry, &namer->owners.by_process) {
		const struct op_jit_owner *owner = entry->value;

		op_share_take(owner->runtime.share, OP_POOL_JIT_LEDGERS,
			      owner->ledger.entries.count);
	}
	op_vec_each(sighting, &namer->sightings) {
		struct op_jit_owner *owner = sighting->owner;
		const struct op_jit_entry entry = { sighting->question, sighting->name,
						    namer->settled_ns, namer->settled_ns };

		if (!op_jit_ledger_add(&owner->ledger, &owner->runtime, &entry,
				       !sighting->is_refused))
			return;
	}
}

void op_jit_namer_sweep(struct op_jit_namer *namer)
{
	if (namer->settled_ns)
		enter_sightings(namer);
	namer->settled_ns = 0;
	op_vec_free(&namer->sightings);
	op_index_free(&namer->by_place);
	op_jit_owners_sweep(&namer->owners, namer->tasks);
}
