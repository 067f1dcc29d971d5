// SPDX-License-Identifier: GPL-3.0-or-later
#include <inttypes.h>

#include "libop/legacy/cpu.h"
#include "libop/store/reader.h"
#include "libop/store/tally.h"
#include "tests/unit/files.h"
#include "tests/workloads/old-samples.h"

#define APP "{root}/bin/app/{dep}/"
#define CYCLES "/CPU_CLK_UNHALTED.100000.0.all.all.all"
#define OWN_FILE APP "{root}/bin/app" CYCLES

#define PUT(path, ...) assert_true(old_write(path, &(struct old_file){ __VA_ARGS__ }))

/* What a profile holds, as text. */
struct summary {
	struct op_buffer setup, samples, notices;
	struct op_tally tally;
};

static void summary_free(struct summary *summary)
{
	op_buffer_free(&summary->setup);
	op_buffer_free(&summary->samples);
	op_buffer_free(&summary->notices);
	*summary = (struct summary){ 0 };
}

static void describe_frame(const struct op_slice *slice, const struct op_frame *frame,
			   struct op_buffer *out)
{
	static const char *const kinds[] = { "file", "vdso", "anon", "kernel", "xen", "module" };
	const struct op_image *image = &slice->images.items[frame->image];

	assert_true(image->flags & OP_IMAGE_OLD);
	op_buffer_printf(out, " %s:%s",
			 image->flags & OP_IMAGE_NO_VMLINUX ? "none" : kinds[image->kind],
			 frame->symbol == OP_NONE ? image->path : op_path_base(image->path));
	if (image->identity.mtime_ns)
		op_buffer_printf(out, "@%" PRIu64, image->identity.mtime_ns);
	if (image->tgid)
		op_buffer_printf(out, "(%u %" PRIx64 "-%" PRIx64 ")", image->tgid, image->start,
				 image->end);
	op_buffer_printf(out, "+%" PRIx64, frame->offset);
	if (frame->symbol != OP_NONE)
		op_buffer_printf(out, "=%s", slice->symbols.items[frame->symbol].name);
}

static struct op_error *describe(void *arg, const struct op_slice *slice)
{
	struct summary *summary = arg;

	op_buffer_printf(&summary->setup, "%s, %" PRIu64 " kHz, separate %u", slice->setup.cpu_name,
			 slice->setup.cpu_khz, slice->setup.separate);
	op_vec_each(event, &slice->events)
		op_buffer_printf(&summary->setup, ", %s:%" PRIu64 ":%" PRIx64, event->name,
				 event->count, event->mask);
	op_vec_each(sample, &slice->samples) {
		const struct op_sample_key *key = &sample->key;

		op_buffer_printf(&summary->samples, "%" PRIu64 "%s %s", sample->count,
				 key->flags & OP_SAMPLE_ARC ? " arcs" : "",
				 slice->images.items[key->application].path);
		if (key->tid != OP_NONE)
			op_buffer_printf(&summary->samples, " %u.%u.%u", key->tgid, key->tid,
					 key->cpu);
		for (uint32_t at = key->stack; at != OP_NONE; at = slice->stacks.items[at].caller)
			describe_frame(slice, &slice->frames.items[slice->stacks.items[at].frame],
				       &summary->samples);
		op_buffer_puts(&summary->samples, "\n");
	}
	summary->tally = op_slice_tally(slice);
	return NULL;
}

static struct op_error *read_range(struct op_time_range range, struct summary *summary)
{
	summary_free(summary);
	return op_profile_query(".",
				&(struct op_query){ { &range, 1 }, .detail = OP_DETAIL_THREADS },
				COLLECT_INTO(&summary->notices), describe, summary);
}

static struct op_error *read_all(struct summary *summary)
{
	return read_range(OP_ALL_TIME, summary);
}

static void every_format_gives_the_same_samples(void **state)
{
	static const struct {
		uint32_t version, header_size, core_2;
	} formats[] = {
		{ 0x10, 80, 40 }, { 0x10, 88, 40 }, { 0x11, 88, 40 },
		{ 0x12, 88, 40 }, { 0x13, 72, 32 },
	};
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(formats); i++) {
		PUT(OWN_FILE, formats[i].version, formats[i].header_size, formats[i].core_2,
		    .mtime = 7, .entries = { { 0x10, UINT32_MAX }, { 0x20, 1 }, { 0x10, 2 } });
		assert_ok(read_all(&got));
		assert_string_equal(op_buffer_text(&got.setup),
				    "Core 2, 2400500 kHz, separate 0, CPU_CLK_UNHALTED:100000:0");
		assert_string_equal(op_buffer_text(&got.samples),
				    "4294967297 /bin/app file:/bin/app@7000000000+10\n"
				    "1 /bin/app file:/bin/app@7000000000+20\n");
		assert_string_equal(op_buffer_text(&got.notices), "");
	}
	assert_string_equal(op_legacy_cpu_type("Core 2"), "i386/core_2");
}

static void each_form_of_path_gives_its_image(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT("{kern}/no-vmlinux/{dep}/{kern}/no-vmlinux" CYCLES, .entries = { { UINT64_MAX, 1 } });
	PUT(APP "{anon:[vdso]}/9.0x7000.0x7fff" CYCLES, .entries = { { 0x20, 2 } });
	PUT(APP "{anon}/9.0x8000.0x9000" CYCLES, .entries = { { 0x30, 3 } });
	PUT(APP "{kern}/disk" CYCLES, .is_kernel = true, .entries = { { 0x40, 4 } });
	PUT(APP "{root}/boot/vmlinux" CYCLES, .is_kernel = true, .entries = { { 0x50, 5 } });
	PUT(APP "{root}/my lib/a.so.1" CYCLES, .entries = { { 0x60, 6 } });
	assert_ok(read_all(&got));
	assert_string_equal(op_buffer_text(&got.samples),
			    "1 /no-vmlinux none:/no-vmlinux+ffffffffffffffff\n"
			    "2 /bin/app anon:[vdso](9 7000-7fff)+20\n"
			    "3 /bin/app anon:anon(9 8000-9000)+30\n"
			    "4 /bin/app module:/disk+40\n"
			    "5 /bin/app kernel:/boot/vmlinux+50\n"
			    "6 /bin/app file:/my lib/a.so.1+60\n");
	assert_contains(op_buffer_text(&got.setup), "separate 3,");
}

static void file_names_give_events_threads_and_cpus(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(APP "{root}/bin/app/L2.MISS.500.-1.7.8.1", .cpu_type = 200, .entries = { { 1, 1 } });
	PUT(APP "{root}/bin/app/TIMER.0.0.7.9.0", .entries = { { 1, 2 } });
	assert_ok(read_all(&got));
	assert_string_equal(op_buffer_text(&got.setup),
			    "type 200, 2400500 kHz, separate 12, L2.MISS:500:ffffffff, TIMER:0:0");
	assert_string_equal(op_buffer_text(&got.samples), "1 /bin/app 7.8.1 file:/bin/app+1\n"
							  "2 /bin/app 7.9.0 file:/bin/app+1\n");
}

static void arcs_share_their_images_and_stay_out_of_the_totals(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(APP "{kern}/disk" CYCLES, .is_kernel = true, .entries = { { 0x40, 4 } });
	PUT(APP "{root}/bin/app/{cg}/{root}/disk" CYCLES, .callee_is_kernel = true,
	    .entries = { { 0x1100000040, 3 } });
	PUT(APP "{root}/bin/app/{cg}/{root}/lib" CYCLES, .entries = { { 0x1200000050, 2 } });
	PUT(APP "{root}/lib" CYCLES, .mtime = 1, .entries = { { 0x50, 2 } });
	assert_ok(read_all(&got));
	assert_string_equal(op_buffer_text(&got.samples),
			    "4 /bin/app module:/disk+40\n"
			    "3 arcs /bin/app module:/disk+40 file:/bin/app+11\n"
			    "2 arcs /bin/app file:/lib@1000000000+50 file:/bin/app+12\n"
			    "2 /bin/app file:/lib@1000000000+50\n");
	assert_int_equal(got.tally.of[OP_STORED], 6);
}

static void jit_symbols_name_anonymous_code(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(APP "{anon:anon}/9.0x7000.0x8000" CYCLES, .entries = { { 0x120, 2 } });
	put_text(APP "{anon:anon}/9.jo", "7100 T compiled\n7140 D end\n");
	assert_ok(read_all(&got));
	assert_string_equal(op_buffer_text(&got.samples), "2 /bin/app file:9.jo+7120=compiled\n");
	assert_string_equal(op_buffer_text(&got.notices), "");
}

static void stats_become_losses(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(OWN_FILE, .entries = { { 1, 1000 } });
	put_text("stats/event_lost_overflow", "1\n");
	put_text("stats/cpu3/sample_lost_overflow", "2\n");
	put_text("stats/lost_records_by_kernel", "4");
	put_text("stats/lost_samplefile", "8");
	put_text("stats/lost_no_mapping", "16");
	put_text("stats/lost_bt_no_mapping", "32");
	put_text("stats/bt_lost_no_mapping", "64");
	put_text("stats/total_samples", "128");
	put_text("stats/lost_kernel", "many");
	put_text("stats/throttled/CPU_CLK_UNHALTED", "");
	assert_ok(read_all(&got));
	assert_int_equal(got.tally.of[OP_LOST_OVERFLOW], 7);
	assert_int_equal(got.tally.of[OP_LOST_WRITE], 8);
	assert_int_equal(op_tally_lost(&got.tally), 31);
	assert_int_equal(got.tally.of[OP_TAKEN], 1031);
	assert_int_equal(got.tally.of[OP_THROTTLED], 1);
	assert_contains(op_buffer_text(&got.notices), "stats/lost_kernel");
}

static void each_counter_has_its_own_cause(void **state)
{
	static const struct {
		const char *path;
		enum op_outcome outcome;
	} counters[] = {
		{ "stats/lost_no_mapping", OP_LOST_NO_MAPPING },
		{ "stats/sample_lost_no_mapping", OP_LOST_NO_MAPPING },
		{ "stats/lost_kernel", OP_LOST_NO_KERNEL_IMAGE },
		{ "stats/lost_no_app_for_kernel_sample", OP_LOST_NO_PROCESS },
		{ "stats/lost_no_app_for_user_sample", OP_LOST_NO_PROCESS },
		{ "stats/sample_lost_no_mm", OP_LOST_NO_PROCESS },
		{ "stats/lost_invalid_domain", OP_LOST_BAD_ADDRESS },
		{ "stats/lost_invalid_hypervisor_addr", OP_LOST_BAD_ADDRESS },
		{ "stats/cpu0/sample_invalid_eip", OP_LOST_BAD_ADDRESS },
		{ "stats/lost_to_a_vendors_patch", OP_LOST_UNKNOWN },
	};

	(void)state;
	PUT(OWN_FILE, .entries = { { 1, 1000 } });
	put_text("stats/cpu0/sample_received", "1007");
	put_text("stats/cpu0/backtrace_aborted", "3");
	put_text("stats/multiplex_counter", "5");
	for (size_t i = 0; i < OP_ARRAY_SIZE(counters); i++) {
		op_cleanup(summary_free) struct summary got = { 0 };

		put_text(counters[i].path, "7");
		assert_ok(read_all(&got));
		assert_int_equal(got.tally.of[counters[i].outcome], 7);
		assert_int_equal(op_tally_lost(&got.tally), 7);
		put_text(counters[i].path, "0");
	}
}

static void another_abi_or_version_is_named(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(OWN_FILE, .big_endian = true);
	assert_fails(read_all(&got), OP_ERR_UNSUPPORTED,
		     OWN_FILE ": it was recorded on a big-endian");
	PUT(OWN_FILE, .header_size = 64);
	assert_fails(read_all(&got), OP_ERR_UNSUPPORTED, "32-bit");
	PUT(OWN_FILE, .version = 0x11, .header_size = 72);
	assert_fails(read_all(&got), OP_ERR_UNSUPPORTED, "32-bit");
	PUT(OWN_FILE, .version = 0x14);
	assert_fails(read_all(&got), OP_ERR_UNSUPPORTED, "format 0x14");
}

static void a_damaged_file_is_named_and_skipped(void **state)
{
	static const off_t sizes[] = { 2663, 100, 7, 0 };
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(OWN_FILE, .entries = { { 1, 1 } });
	PUT(APP "{root}/lib" CYCLES, .entries = { { 2, 2 } });
	put_text(APP "stray", "");
	for (size_t i = 0; i < OP_ARRAY_SIZE(sizes); i++) {
		assert_int_equal(truncate(OWN_FILE, sizes[i]), 0);
		assert_ok(read_all(&got));
		assert_string_equal(op_buffer_text(&got.samples), "2 /bin/app file:/lib+2\n");
		assert_contains(op_buffer_text(&got.notices), OWN_FILE ": it is damaged");
		assert_contains(op_buffer_text(&got.notices), "stray: its path");
	}
	assert_int_equal(unlink(APP "{root}/lib" CYCLES), 0);
	assert_fails(read_all(&got), OP_ERR_CORRUPT, "no sample file that can be read");
}

static void a_tree_with_no_files_is_an_empty_profile(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	assert_ok(op_make_folders(APP, 0755));
	assert_ok(read_all(&got));
	assert_int_equal(got.setup.size, 0);
}

static void a_time_range_leaves_an_old_tree_out(void **state)
{
	op_cleanup(summary_free) struct summary got = { 0 };

	(void)state;
	PUT(OWN_FILE, .entries = { { 1, 1 } });
	assert_ok(read_range((struct op_time_range){ 0, 1000 }, &got));
	assert_int_equal(got.samples.size, 0);
	assert_contains(op_buffer_text(&got.notices), "no times");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_test(every_format_gives_the_same_samples),
		folder_test(each_form_of_path_gives_its_image),
		folder_test(file_names_give_events_threads_and_cpus),
		folder_test(arcs_share_their_images_and_stay_out_of_the_totals),
		folder_test(jit_symbols_name_anonymous_code),
		folder_test(stats_become_losses),
		folder_test(each_counter_has_its_own_cause),
		folder_test(another_abi_or_version_is_named),
		folder_test(a_damaged_file_is_named_and_skipped),
		folder_test(a_tree_with_no_files_is_an_empty_profile),
		folder_test(a_time_range_leaves_an_old_tree_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
