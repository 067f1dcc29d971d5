// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/replay.h"

#include <inttypes.h>

#include "daemon/inspect/procfs/procfs.h"
#include "libop/store/tally.h"

static const struct op_event timer = { .name = "TIMER", .count = 10, .unit = OP_UNIT_NANOSECONDS };

struct op_kernel *make_kernel(uint64_t base, const char *const *names)
{
	struct op_kernel *kernel = calloc(1, sizeof(*kernel));

	require(kernel && (kernel->symbols = op_symtab_new()));
	kernel->base = base;
	for (; *names; names++, kernel->text_size += 0x100)
		assert_ok(op_symtab_add(kernel->symbols, kernel->text_size, 0x100,
					op_span_of(*names), OP_BIND_GLOBAL));
	assert_ok(op_symtab_finish(kernel->symbols));
	return kernel;
}

void replay_next_slice(struct replay *replay)
{
	op_cleanup(op_slice_freep) struct op_slice *before = replay->slice;

	replay->slice = op_slice_new();
	require(replay->slice);
	op_attributor_begin(replay->attributor, replay->slice);
}

static bool list_no_modules(struct op_inspector *inspector, uint64_t address,
			    struct op_modules *modules)
{
	(void)address;
	(void)inspector;
	(void)modules;
	return true;
}

static void close_attributor(struct replay *replay)
{
	op_attributor_free(op_steal(replay->attributor));
	op_machines_free(&replay->machines);
	replay->machines = (struct op_machines){ 0 };
	op_kernel_free(op_steal(replay->kernel));
}

void replay_reopen(struct replay *replay, const struct op_session *session)
{
	static const char *const functions[] = { "sys_read",
						 "copy_page",
						 "native_safe_halt",
						 "do_idle",
						 "asm_sysvec_apic_timer_interrupt",
						 "xen_hypercall_pv",
						 NULL };

	close_attributor(replay);
	assert_ok(op_procfs_open(&replay->settings, session, NULL, &replay->own));
	require(replay->own && op_machines_init(&replay->machines, replay->own));
	replay->attributor = op_attributor_new(&replay->settings, &replay->machines);
	require(replay->attributor);

	/* This machine's kernel gives way to one that is the same everywhere. */
	replay->kernel = make_kernel(LINUX_BASE, functions);
	op_machine_set_kernel(replay->own, replay->kernel);
	op_modules_free(&replay->own->modules);
	op_kernel_code_free(&replay->own->kernel_code);
	replay->inspector_ops = *replay->own->inspector->ops;
	replay->inspector_ops.read_modules = list_no_modules;
	replay->own->inspector->ops = &replay->inspector_ops;
	replay_next_slice(replay);
}

int replay_setup(void **state)
{
	struct replay *replay = calloc(1, sizeof(*replay));

	require(replay);
	op_settings_init(&replay->settings);
	replay->settings.callgraph = 8;
	replay->now_ns = 1000;
	replay_reopen(replay, NULL);
	*state = replay;
	return 0;
}

int replay_teardown(void **state)
{
	op_autofree struct replay *replay = *state;

	close_attributor(replay);
	op_slice_free(replay->slice);
	op_settings_free(&replay->settings);
	return 0;
}

void put(struct replay *replay, struct op_record record)
{
	struct op_sink sink = op_attributor_sink(replay->attributor);

	record.time_ns = ++replay->now_ns;
	assert_ok(op_sink_put(&sink, &record));
}

void put_task(struct replay *replay, enum op_record_type type, struct op_raw_task task)
{
	put(replay, (struct op_record){ type, .task = task });
}

void put_fork(struct replay *replay, uint32_t parent, uint32_t child)
{
	put_task(replay, OP_RECORD_FORK,
		 (struct op_raw_task){ child, child, .parent_pid = parent, .parent_tid = parent });
}

void put_exit(struct replay *replay, uint32_t pid, uint32_t tid)
{
	put_task(replay, OP_RECORD_EXIT, (struct op_raw_task){ .pid = pid, .tid = tid });
}

void put_map(struct replay *replay, uint32_t pid, uint64_t start, const char *path)
{
	put(replay, (struct op_record){ OP_RECORD_MAP,
					.map = { pid, pid, start, start + 0x1000, .path = path,
						 .inode = op_hash_string(0, path) } });
}

void put_exec(struct replay *replay, uint32_t pid, const char *path)
{
	put_task(replay, OP_RECORD_EXEC,
		 (struct op_raw_task){ pid, pid, .comm = op_path_base(path) });
	put_map(replay, pid, 0x1000, path);
	put_map(replay, pid, 0x7f0000000000 + pid * UINT64_C(0x1000), "[vdso]");
}

void put_sample(struct replay *replay, struct op_raw_sample sample)
{
	sample.event = &timer;
	sample.count = 1;
	sample.weight = timer.count;
	sample.nr_chains = sample.chains[1].depth ? 2 : 1;
	sample.tid = sample.tid ? sample.tid : sample.pid;
	sample.domain = sample.domain ? sample.domain : OP_LOCAL_DOMAIN;
	put(replay, (struct op_record){ OP_RECORD_SAMPLE, .sample = sample });
}

static void describe_image(struct op_buffer *out, const struct op_slice *slice, uint32_t id)
{
	static const char *const kinds[OP_IMAGE_UNPLACED + 1] = {
		[OP_IMAGE_KERNEL] = "kernel",
		[OP_IMAGE_XEN] = "xen",
		[OP_IMAGE_GUEST_USER] = "apps",
		[OP_IMAGE_GUEST_MODULES] = "modules",
	};
	const struct op_image *image = &slice->images.items[id];
	const struct op_domain *domain = &slice->domains.items[image->domain];

	if (!domain->local)
		op_buffer_printf(out, "%s-", domain->name);
	op_buffer_puts(out, kinds[image->kind] ? kinds[image->kind] : op_path_base(image->path));
}

static void describe_frame(struct op_buffer *out, const struct op_slice *slice,
			   const struct op_frame *frame)
{
	uint64_t offset = frame->offset;

	describe_image(out, slice, frame->image);
	if (frame->symbol != OP_NONE) {
		op_buffer_printf(out, ":%s", slice->symbols.items[frame->symbol].name);
		offset -= slice->symbols.items[frame->symbol].start;
	}
	op_buffer_printf(out, "+%" PRIx64, offset);
}

static void describe_sample(struct op_buffer *out, const struct op_slice *slice,
			    const struct op_sample *sample)
{
	const struct op_sample_key *key = &sample->key;

	op_buffer_printf(out, "%" PRIu64 " ", sample->count);
	if (key->application != OP_NONE)
		describe_image(out, slice, key->application);
	else if (key->comm != OP_NONE)
		op_buffer_printf(out, "[%s]", op_slice_text(slice, key->comm));
	else
		op_buffer_puts(out, "-");
	if (key->serves != OP_NONE)
		op_buffer_printf(out, " for %s", slice->domains.items[key->serves].name);
	for (uint32_t at = key->stack; at != OP_NONE; at = slice->stacks.items[at].caller) {
		op_buffer_puts(out, at == key->stack ? ": " : " < ");
		describe_frame(out, slice, &slice->frames.items[slice->stacks.items[at].frame]);
	}
	op_buffer_puts(out, key->flags & OP_SAMPLE_TRUNCATED ? " < ...\n" : "\n");
}

void assert_samples(struct replay *replay, const char *expected)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t stored = 0;

	assert_ok(op_attributor_settle(replay->attributor));
	assert_ok(op_machines_settle(&replay->machines, replay->slice));
	op_vec_each(sample, &replay->slice->samples) {
		describe_sample(&text, replay->slice, sample);
		assert_int_equal(sample->weight, sample->count * timer.count);
		stored += sample->count;
	}
	assert_string_equal(op_buffer_text(&text), expected);
	assert_int_equal(op_slice_tally(replay->slice).of[OP_STORED], stored);
	op_vec_each(domain, &replay->slice->domains)
		for (size_t source = 0; source < OP_ARRAY_SIZE(domain->tally); source++) {
			const struct op_tally *tally = &domain->tally[source];

			assert_int_equal(tally->of[OP_TAKEN], tally->of[OP_STORED] +
								      op_tally_lost(tally) +
								      op_tally_discarded(tally));
		}
}
