// SPDX-License-Identifier: GPL-3.0-or-later
/* The scratch folder stands in for the root, with a proc and a sys of its own. */
#include <elf.h>

#include "tests/unit/fake_kernel.h"
#include "tests/unit/files.h"

#define NR_FUNCTIONS 600
#define SLID_BASE (FAKE_LINK_BASE + 0x1e00000)
#define XEN_BASE UINT64_C(0xffff82d040200000)
#define XEN_BUILD_ID "sys/hypervisor/properties/buildid"

struct result {
	struct op_kernel *kernel;
	struct op_buffer notices;
};

static void result_free(struct result *result)
{
	op_kernel_free(op_steal(result->kernel));
	op_buffer_free(&result->notices);
	*result = (struct result){ 0 };
}

static struct op_error *read_running(struct op_running_options options, struct result *result)
{
	result_free(result);
	options.root = ".";
	return op_kernel_read_running_with(&options, COLLECT_INTO(&result->notices),
					   &result->kernel);
}

#define READ(result, ...) read_running((struct op_running_options){ __VA_ARGS__ }, result)

static void put_map(const char *path, uint64_t base, unsigned nr_functions)
{
	op_autobuffer struct op_buffer map = { 0 };

	fake_system_map(base, nr_functions, &map);
	put_buffer(path, &map);
}

static void put_vmlinux(const char *path)
{
	op_autobuffer struct op_buffer file = { 0 };

	fake_vmlinux(&fake_layouts[1], NR_FUNCTIONS, &file);
	put_buffer(path, &file);
}

static void put_build_id(const void *bytes)
{
	op_autobuffer struct op_buffer notes = { 0 };

	fake_note("GNU", NT_GNU_BUILD_ID, bytes, fake_build_id.size, &notes);
	put_buffer("sys/kernel/notes", &notes);
}

static void hide_addresses(void)
{
	put_text("proc/kallsyms", "0000000000000000 T _stext\n0000000000000000 t a\t[disk]\n");
}

static struct op_error *note_module(void *seen, const struct op_kallsyms_line *line)
{
	op_buffer_printf(seen, "%.*s:%.*s ", OP_SPAN_ARGS(line->module), OP_SPAN_ARGS(line->name));
	return NULL;
}

static void proc_gives_the_kernel_and_its_modules(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };
	op_autobuffer struct op_buffer text = { 0 };

	(void)state;
	fake_system_map(SLID_BASE, 5000, &text); /* several windows long */
	op_buffer_puts(&text, "ffffffffc0001000 t probe\t[disk]\nffffffffc0000000 t prog\t[bpf]");
	put_buffer("proc/kallsyms", &text);
	put_text("proc/version", FAKE_BANNER "\n");
	put_build_id(fake_build_id.bytes);
	assert_ok(READ(&result, .visit_module = note_module, .arg = &text));
	fake_assert_kernel(result.kernel, SLID_BASE, 5000);
	assert_string_equal(op_buffer_text(&text), "disk:probe bpf:prog ");
	assert_string_equal(result.kernel->banner, FAKE_BANNER);
	assert_true(op_build_id_equal(&result.kernel->build_id, &fake_build_id));
	assert_string_equal(op_buffer_text(&result.notices), "");
}

static void a_matching_file_is_slid_into_place(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };

	(void)state;
	put_map("proc/kallsyms", SLID_BASE, NR_FUNCTIONS);
	put_map("System.map", FAKE_LINK_BASE, NR_FUNCTIONS);
	assert_ok(READ(&result, .path = "System.map"));
	fake_assert_kernel(result.kernel, SLID_BASE, NR_FUNCTIONS);
	assert_string_equal(result.kernel->path, "System.map");
	assert_string_equal(op_buffer_text(&result.notices), "");
}

static void proc_stands_in_for_an_unfit_file(void **state)
{
	static const struct {
		const char *path, *words;
	} cases[] = {
		{ "other.map", "other.map is of another build" },
		{ "vmlinux", "vmlinux is of another build" },
		{ "stripped", "from stripped: it is stripped" },
	};
	op_cleanup(result_free) struct result result = { 0 };
	op_autobuffer struct op_buffer file = { 0 };

	(void)state;
	put_build_id("a build-id of another");
	put_map("other.map", FAKE_LINK_BASE, NR_FUNCTIONS + 1);
	put_vmlinux("vmlinux");
	fake_elf(&(struct op_buffer){ 0 }, NULL, &file);
	put_buffer("stripped", &file);
	put_map("proc/kallsyms", SLID_BASE, NR_FUNCTIONS);
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		assert_ok(READ(&result, .path = cases[i].path));
		fake_assert_kernel(result.kernel, SLID_BASE, NR_FUNCTIONS);
		assert_contains(op_buffer_text(&result.notices), cases[i].words);
		assert_contains(op_buffer_text(&result.notices), "linux-image-*-dbg");
	}
	assert_fails(READ(&result, .path = "missing"), OP_ERR_NOT_FOUND, "missing");

	hide_addresses();
	assert_fails(READ(&result, .path = "vmlinux"), OP_ERR_UNSUPPORTED, "another build");
	assert_fails(READ(&result, .path = "stripped"), OP_ERR_UNSUPPORTED, "linux-image-*-dbg");
}

static void moved_functions_show_another_build(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };

	(void)state;
	put_text("proc/kallsyms", "1000 T _stext\n1000 t one\n1020 t two\n1040 T _etext\n");
	put_text("map", "1000 T _stext\n1000 t one\n1010 t two\n1040 T _etext\n");
	assert_ok(READ(&result, .path = "map"));
	assert_contains(op_buffer_text(&result.notices), "another build");
	assert_string_equal(name_at(result.kernel->symbols, 0x10), "one");
}

static void hidden_addresses_name_the_sysctl(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };
	op_autobuffer struct op_buffer seen = { 0 };

	(void)state;
	hide_addresses();
	put_build_id(fake_build_id.bytes);
	put_vmlinux("vmlinux");
	assert_ok(READ(&result, .visit_module = note_module, .arg = &seen));
	assert_null(result.kernel->symbols);
	assert_int_equal(seen.size, 0);
	assert_contains(result.kernel->why_unnamed, "kernel.kptr_restrict");

	assert_ok(READ(&result, .path = "vmlinux"));
	assert_null(result.kernel->symbols);
	assert_int_equal(result.kernel->base, 0);
	assert_contains(op_buffer_text(&result.notices), "cannot tell where vmlinux was loaded");
}

static void kcore_gives_the_slide_that_kallsyms_hides(void **state)
{
	static const char info[] = "PAGESIZE=4096\nSYMBOL(_stext)=ffffffff82e00000\n";
	op_cleanup(result_free) struct result result = { 0 };
	op_autobuffer struct op_buffer notes = { 0 };
	op_autobuffer struct op_buffer core = { 0 };

	(void)state;
	hide_addresses();
	put_build_id(fake_build_id.bytes);
	fake_note("VMCOREINFO", 0, info, strlen(info), &notes);
	fake_elf(&notes, NULL, &core);
	put_buffer("proc/kcore", &core);
	put_vmlinux("vmlinux");
	assert_ok(READ(&result, .path = "vmlinux"));
	fake_assert_kernel(result.kernel, SLID_BASE, NR_FUNCTIONS);
	assert_contains(op_buffer_text(&result.notices), "vmlinux is stripped");

	put_map("map", FAKE_LINK_BASE, NR_FUNCTIONS);
	assert_ok(READ(&result, .path = "map"));
	assert_contains(op_buffer_text(&result.notices), "cannot check that map");
}

static void a_forced_range_counts_unless_proc_contradicts_it(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };

	(void)state;
	hide_addresses();
	put_map("map", FAKE_LINK_BASE, NR_FUNCTIONS);
	assert_ok(READ(&result, .path = "map", .start = SLID_BASE, .end = SLID_BASE + 0x2000));
	assert_int_equal(result.kernel->base, SLID_BASE);
	assert_int_equal(result.kernel->text_size, 0x2000);
	assert_non_null(result.kernel->symbols);

	put_map("proc/kallsyms", SLID_BASE, NR_FUNCTIONS);
	assert_ok(READ(&result, .start = FAKE_LINK_BASE, .end = FAKE_LINK_BASE + 0x2000));
	fake_assert_kernel(result.kernel, SLID_BASE, NR_FUNCTIONS);
	assert_contains(op_buffer_text(&result.notices), "ignoring the range");
}

static void the_build_id_of_xen_is_raw_or_hex(void **state)
{
	static const struct {
		const char *contents, *hex;
	} cases[] = {
		{ "00ff10aB\n", "00ff10ab" },
		{ "\n\xfe raw \n", "0afe20726177200a" },
		{ "<denied>", "" },
		{ "", "" },
	};
	op_cleanup(result_free) struct result result = { 0 };

	(void)state;
	put_map("proc/xen/xensyms", XEN_BASE, NR_FUNCTIONS);
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		put_text(XEN_BUILD_ID, cases[i].contents);
		assert_ok(READ(&result, .xen = true));
		fake_assert_kernel(result.kernel, XEN_BASE, NR_FUNCTIONS);

		struct op_build_id_text text = op_build_id_text(&result.kernel->build_id);

		assert_string_equal(text.hex, cases[i].hex);
	}
}

static void xen_needs_its_list_or_a_matching_file(void **state)
{
	op_cleanup(result_free) struct result result = { 0 };

	(void)state;
	assert_ok(READ(&result, .xen = true));
	assert_contains(result.kernel->why_unnamed, "--xen");

	put_map("xen-syms.map", XEN_BASE, NR_FUNCTIONS);
	assert_ok(READ(&result, .xen = true, .path = "xen-syms.map"));
	fake_assert_kernel(result.kernel, XEN_BASE, NR_FUNCTIONS);

	put_map("proc/xen/xensyms", XEN_BASE, NR_FUNCTIONS + 1);
	assert_ok(READ(&result, .xen = true, .path = "xen-syms.map"));
	fake_assert_kernel(result.kernel, XEN_BASE, NR_FUNCTIONS + 1);
	assert_contains(op_buffer_text(&result.notices), "xen-hypervisor-*-dbg");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_test(proc_gives_the_kernel_and_its_modules),
		folder_test(a_matching_file_is_slid_into_place),
		folder_test(proc_stands_in_for_an_unfit_file),
		folder_test(moved_functions_show_another_build),
		folder_test(hidden_addresses_name_the_sysctl),
		folder_test(kcore_gives_the_slide_that_kallsyms_hides),
		folder_test(a_forced_range_counts_unless_proc_contradicts_it),
		folder_test(the_build_id_of_xen_is_raw_or_hex),
		folder_test(xen_needs_its_list_or_a_matching_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
