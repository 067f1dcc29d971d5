// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/random_slice.h"

#include "libop/store/tally.h"
#include "tests/unit/unit.h"

#define NR_DOMAINS 3
#define NR_IMAGES 6

static uint32_t maybe(uint64_t *seed, uint32_t value)
{
	return random_below(seed, 3) ? value : OP_NONE;
}

static uint32_t random_string(struct op_slice *slice, uint64_t *seed)
{
	static const char *const texts[] = { "", "gzip", "/a b/\n\xff", "/system.slice/x.service" };

	return op_slice_string(slice, texts[random_below(seed, OP_ARRAY_SIZE(texts))]);
}

/* Slices differ in which of a later release's terms they have, and so in their numbers. */
static uint32_t random_source(struct op_slice *slice, uint64_t *seed)
{
	static const struct op_term later[] = { { "kvm", .class_id = OP_CLASS_LOOKS },
						{ "ibs", .class_id = OP_CLASS_SINGLE_SAMPLES },
						{ "spe", .class_id = OP_CLASS_SINGLE_SAMPLES } };

	return random_below(seed, 4)
		       ? random_below(seed, OP_FIRST_SPARE_SOURCE)
		       : op_slice_source(slice, &later[random_below(seed, OP_ARRAY_SIZE(later))]);
}

static uint32_t random_outcome(struct op_slice *slice, uint64_t *seed)
{
	static const struct op_term later[] = { { "late", OP_CLASS_LOST, "too late", "hurry" },
						{ "torn", OP_CLASS_LOST, "torn apart", NULL },
						{ "late", OP_CLASS_INCIDENT, "came late", NULL } };

	return random_below(seed, 4)
		       ? random_below(seed, OP_FIRST_SPARE_OUTCOME)
		       : op_slice_outcome(slice, &later[random_below(seed, OP_ARRAY_SIZE(later))]);
}

static uint32_t random_labels(struct op_slice *slice, uint64_t *seed)
{
	static const char *const keys[] = { "reason", "behind", "" };
	uint32_t labels = OP_NONE;

	for (uint64_t count = random_below(seed, 3); count; count--) {
		const char *key = keys[random_below(seed, OP_ARRAY_SIZE(keys))];

		labels = op_slice_label(slice, labels, key, random_below(seed, 2) ? "cpuid" : "\n");
	}
	return labels;
}

static void add_tables(struct op_slice *slice, uint64_t *seed)
{
	op_slice_event(slice,
		       &(struct op_event){ "CYCLES", "cycles", "all", 100000, 1, OP_UNIT_CYCLES,
					   true, false, false, OP_MEASURE_CPU_TIME });
	op_slice_event(slice, &(struct op_event){ "TIMER", "time", "", 1000, 0, OP_UNIT_NANOSECONDS,
						  false, true, true, OP_MEASURE_WAITING_TIME });
	for (uint32_t i = 0; i < NR_DOMAINS; i++) {
		uint32_t id = op_slice_domain(
			slice, &(struct op_domain){ .id = random_below(seed, 2) * NR_DOMAINS + i,
						    .name = "web",
						    .uuid = { i, [15] = 9 },
						    .boot = UINT64_MAX - i,
						    .local = !i,
						    .type = i + 1,
						    .vcpus = 2,
						    .serves = i });
		struct op_domain *domain = &slice->domains.items[id];

		domain->cpu_ns = random_below(seed, UINT64_MAX);
		domain->kernel_cpu_ns = random_below(seed, 1000);
		for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
			domain->account[part] = random_below(seed, 1000);
		domain->paused_ns = random_below(seed, 1000);
		domain->looks.count = random_below(seed, 1000);
		domain->looks.samples = random_below(seed, 9000);
		domain->looks.squares = random_below(seed, UINT64_MAX);
		domain->looks.largest = random_below(seed, 100);
		for (int j = 0; j < 4; j++) {
			struct op_tally *tally = &domain->tally[random_source(slice, seed)];
			uint32_t outcome = random_outcome(slice, seed);

			tally->of[outcome] = random_below(seed, 1000);
		}
	}
	for (uint32_t i = 0; i < NR_IMAGES; i++)
		op_slice_image(slice,
			       &(struct op_image){
				       .kind = random_below(seed, OP_IMAGE_UNPLACED + 1),
				       .flags = i,
				       .domain = maybe(seed, i % NR_DOMAINS),
				       .path = op_slice_text(slice, random_string(slice, seed)),
				       .identity = { { i ? OP_BUILD_ID_MAX : 0, { i } },
						     1 + i,
						     2,
						     3,
						     UINT64_MAX,
						     { { i, 0, -i, [OP_PART_UNREAD] = i % 2 } } },
				       .tgid = i,
				       .start = -(uint64_t)i,
				       .end = 7,
				       .why_unnamed = i == 2 ? "stripped" : NULL,
				       .unknown_kind = i == 4 ? "jitdump" : NULL });
	require(op_slice_note(slice, OP_NOTE_GAP, "restarted", random_below(seed, 1000)));
}

static uint32_t random_stack(struct op_slice *slice, uint64_t *seed)
{
	static const uint64_t offsets[] = { 0, 1, 0x1234, 0x1240, UINT64_C(1) << 40, UINT64_MAX };
	uint32_t stack = OP_NONE;

	for (uint64_t depth = 1 + random_below(seed, 5); depth; depth--) {
		struct op_frame frame = { random_below(seed, NR_IMAGES), OP_NONE,
					  offsets[random_below(seed, OP_ARRAY_SIZE(offsets))] };

		if (frame.image % 2)
			frame.symbol = op_slice_symbol(slice, frame.offset & ~0xff, 0x100,
						       random_below(seed, 2) ? "old" : "new");
		stack = op_slice_stack(slice, stack, op_slice_named_frame(slice, &frame));
	}
	return stack;
}

struct op_slice *random_slice(uint64_t seed, unsigned nr_samples)
{
	struct op_slice *slice = op_slice_new();

	require(slice &&
		op_slice_set_setup(slice,
				   &(struct op_setup){ "host", "6.1", "CPU", 2400000, seed % 16, 32,
						       true, seed % 2, "x86_64", seed % 3 == 1,
						       .stack_size = seed % 3 == 2 ? 8192 : 0 }));
	slice->start_ns = seed * OP_NS_PER_S;
	slice->end_ns = slice->start_ns + OP_NS_PER_S;
	slice->sampled_ns = OP_NS_PER_S / 2;
	add_tables(slice, &seed);
	for (unsigned i = 0; i < nr_samples; i++) {
		struct op_sample_key key = OP_SAMPLE_KEY_INIT;

		key.stack = random_stack(slice, &seed);
		key.domain = random_below(&seed, NR_DOMAINS);
		key.application = maybe(&seed, random_below(&seed, NR_IMAGES));
		key.comm = maybe(&seed, random_string(slice, &seed));
		key.thread = maybe(&seed, random_string(slice, &seed));
		key.labels = random_labels(slice, &seed);
		key.cgroup = maybe(&seed, random_string(slice, &seed));
		key.serves = maybe(&seed, 1);
		key.tgid = maybe(&seed, 0);
		key.tid = maybe(&seed, OP_NONE - 1);
		key.cpu = maybe(&seed, 255);
		key.event = random_below(&seed, 2);
		key.source = random_source(slice, &seed);
		key.mode = random_below(&seed, OP_NR_MODES);
		key.flags = random_below(&seed, 16);
		require(op_slice_count(slice, &key, 1 + random_below(&seed, 300),
				       random_below(&seed, UINT64_MAX)));
	}
	return slice;
}

/* Nearly always the period, as with a timer. With @odd, anything. */
static uint64_t random_weight(uint64_t *seed, uint64_t count, uint64_t period, bool odd)
{
	return odd && random_below(seed, 2) ? random_below(seed, 1000000) : count * period;
}

struct op_slice *random_timed_slice(uint64_t seed, unsigned nr_ticks)
{
	struct op_slice *slice = random_slice(seed, 6);
	const bool has_odd_weights = seed % 2, has_uncounted = seed % 3 == 0;
	struct op_sample_key keys[6];

	slice->setup.separate = 0;
	slice->start_ns = RANDOM_FIRST_SECOND * OP_NS_PER_S + random_below(&seed, OP_NS_PER_S);
	slice->end_ns = slice->start_ns + 10 * OP_NS_PER_S;
	slice->events.items[1].measure = OP_MEASURE_CPU_TIME;
	for (size_t i = 0; i < OP_ARRAY_SIZE(keys); i++)
		keys[i] = slice->samples.items[i].key;
	slice->samples.count = 0;
	op_index_clear(&slice->sample_index);
	op_vec_each(domain, &slice->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			domain->tally[source].of[OP_STORED] = 0;
	while (nr_ticks--) {
		struct op_sample_key key = keys[random_below(&seed, OP_ARRAY_SIZE(keys))];
		uint64_t count = random_below(&seed, 3) + !has_uncounted;
		uint64_t weight = random_weight(&seed, count, slice->events.items[key.event].count,
						has_odd_weights);

		key.stack = keys[random_below(&seed, 2)].stack;
		key.tgid = maybe(&seed, 100 + random_below(&seed, 4));
		key.thread = maybe(&seed, random_string(slice, &seed));
		require(op_slice_count_when(slice, op_slice_sample(slice, &key),
					    slice->start_ns + random_below(&seed, 10 * OP_NS_PER_S),
					    count, weight));
		slice->domains.items[key.domain].tally[key.source].of[OP_STORED] += count;
	}
	op_vec_each(domain, &slice->domains)
		for (int source = 0; source < OP_NR_SOURCES; source++)
			domain->tally[source].of[OP_TAKEN] =
				op_tally_settled(&domain->tally[source]);
	return slice;
}

#define DIGEST(...)                                         \
	op_hash_bytes(0, (const uint64_t[]){ __VA_ARGS__ }, \
		      sizeof((const uint64_t[]){ __VA_ARGS__ }))

static uint64_t text_digest(const char *text)
{
	return op_hash_string(0, text);
}

static uint64_t string_digest(const struct op_slice *slice, uint32_t id)
{
	return id == OP_NONE ? 1 : text_digest(op_slice_text(slice, id));
}

static uint64_t domain_digest(const struct op_slice *slice, uint32_t id)
{
	if (id == OP_NONE)
		return 0;

	const struct op_domain *d = &slice->domains.items[id];

	return DIGEST(d->id, text_digest(d->name), op_hash_bytes(0, d->uuid, 16), d->boot, d->local,
		      d->type, d->vcpus, d->serves);
}

static uint64_t image_digest(const struct op_slice *slice, uint32_t id)
{
	if (id == OP_NONE)
		return 0;

	const struct op_image *m = &slice->images.items[id];
	const struct op_identity *i = &m->identity;

	return DIGEST(m->kind, m->flags, domain_digest(slice, m->domain), text_digest(m->path),
		      text_digest(op_build_id_text(&i->build_id).hex), i->device, i->inode, i->size,
		      i->mtime_ns, op_fingerprint_digest(&i->fingerprint), m->tgid, m->start,
		      m->end, text_digest(m->why_unnamed), text_digest(m->unknown_kind ?: "known"));
}

static uint64_t stack_digest(const struct op_slice *slice, uint32_t id)
{
	uint64_t digest = 0;

	for (; id != OP_NONE; id = slice->stacks.items[id].caller) {
		const struct op_frame *frame = &slice->frames.items[slice->stacks.items[id].frame];
		const struct op_captured_symbol *symbol =
			frame->symbol == OP_NONE ? NULL : &slice->symbols.items[frame->symbol];

		digest = DIGEST(
			digest, image_digest(slice, frame->image), frame->offset,
			symbol ? DIGEST(symbol->start, symbol->size, text_digest(symbol->name))
			       : 0);
	}
	return digest;
}

static uint64_t term_digest(struct op_term term)
{
	return DIGEST(text_digest(term.name), term.class_id);
}

static uint64_t labels_digest(const struct op_slice *slice, uint32_t id)
{
	uint64_t sum = 0;

	for (; id != OP_NONE; id = slice->labels.items[id].others)
		sum += DIGEST(string_digest(slice, slice->labels.items[id].key),
			      string_digest(slice, slice->labels.items[id].value));
	return sum;
}

static uint64_t key_digest(const struct op_slice *slice, const struct op_sample_key *k)
{
	const struct op_event *e = &slice->events.items[k->event];
	uint64_t event = DIGEST(text_digest(e->name), text_digest(e->description),
				text_digest(e->mask_description), e->count, e->mask, e->unit,
				e->kernel, e->user, e->guide, e->measure);

	return DIGEST(stack_digest(slice, k->stack), domain_digest(slice, k->domain),
		      image_digest(slice, k->application), string_digest(slice, k->comm),
		      string_digest(slice, k->thread), labels_digest(slice, k->labels),
		      string_digest(slice, k->cgroup), domain_digest(slice, k->serves), k->tgid,
		      k->tid, k->cpu, event, term_digest(op_slice_source_term(slice, k->source)),
		      k->mode, k->flags);
}

static uint64_t amount_digest(uint64_t key, uint64_t count, uint64_t weight)
{
	return (key | 1) * count + (op_hash(key, 0) | 1) * weight;
}

uint64_t samples_digest(const struct op_slice *slice)
{
	uint64_t sum = 0;

	op_vec_each(sample, &slice->samples)
		sum += amount_digest(key_digest(slice, &sample->key), sample->count,
				     sample->weight);
	return sum;
}

uint64_t second_digest(const struct op_slice *slice, uint32_t second)
{
	uint64_t sum = 0;

	op_vec_each(tick, &slice->ticks)
		if (tick->second == second)
			sum += amount_digest(
				key_digest(slice, &slice->samples.items[tick->sample].key),
				tick->count, tick->weight);
	return sum;
}

uint64_t tallies_digest(const struct op_slice *slice, const struct op_domain *domain)
{
	uint64_t sum = 0;

	for (int source = 0; source < OP_NR_SOURCES; source++) {
		for (int outcome = 0; outcome < OP_NR_OUTCOMES; outcome++) {
			struct op_term term = op_slice_outcome_term(slice, outcome);
			uint64_t count = domain->tally[source].of[outcome];

			if (count)
				sum += count *
				       (1 | DIGEST(term_digest(op_slice_source_term(slice, source)),
						   term_digest(term), text_digest(term.text),
						   text_digest(term.advice ?: "")));
		}
	}
	return sum;
}

uint64_t slice_digest(const struct op_slice *slice)
{
	const struct op_setup *s = &slice->setup;
	uint64_t sum =
		DIGEST(slice->start_ns, slice->end_ns, slice->sampled_ns, text_digest(s->host),
		       text_digest(s->kernel_release), text_digest(s->cpu_name), s->cpu_khz,
		       s->separate, s->callgraph, s->unfiltered, s->has_threads,
		       text_digest(s->architecture), s->follows_frame_pointers, s->stack_size);

	op_vec_each(d, &slice->domains)
		sum += DIGEST(
			domain_digest(slice, d - slice->domains.items), d->cpu_ns, d->kernel_cpu_ns,
			d->paused_ns, op_hash_bytes(0, d->account, sizeof(d->account)),
			op_hash_bytes(0, &d->looks, sizeof(d->looks)), tallies_digest(slice, d));
	op_vec_each(note, &slice->notes)
		sum += DIGEST(note->kind, text_digest(note->text), note->amount);
	return sum + samples_digest(slice);
}
