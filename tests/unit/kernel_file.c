// SPDX-License-Identifier: GPL-3.0-or-later
#include <elf.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/image/identity.h"
#include "libop/image/tables.h"
#include "libop/image/unpack.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/files.h"

#define NR_FUNCTIONS 600

static struct op_error *read_buffer(const struct op_buffer *file, struct op_kernel **ret)
{
	return op_kernel_read_bytes(file->data, file->size, ret);
}

static void text_is_read_as_people_save_it(void **state)
{
	static const char *const texts[] = {
		"1000 T _stext\n1000 t one\n1010 W two\n1020 T _etext\n",
		"\xef\xbb\xbf"
		"1000 t one\r\n1010 W two\r\n1020 T _etext",
		"# 1008 T no\n\n  0x1000\tt  one  # first\n \n1010 W two \n; note\n1020 D data\n",
		"1020 D data\n         U undefined\n1010 W two\n1008 A absolute\n1000 t one\n",
		"1000 t arch/a.c#one\n1010 t b.o#two\n1020 T _etext\n",
		"0 A percpu\n1000 t one\n1010 W two\n1020 T _etext\n9000 t a\t[disk]\n9010 t "
		"b\t[bpf]\n",
	};

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++) {
		op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

		put_text("map", texts[i]);
		assert_ok(op_kernel_read_file("map", &kernel));
		assert_string_equal(kernel->path, "map");
		assert_int_equal(kernel->base, 0x1000);
		assert_int_equal(kernel->text_size, 0x20);
		assert_string_equal(name_at(kernel->symbols, 0xf), "one");
		assert_string_equal(name_at(kernel->symbols, 0x1f), "two");
	}
}

static void data_between_the_text_sections_is_no_function(void **state)
{
	static const char text[] = "1000 T one\n1010 T thunks_end\n1010 T _etext\n2000 t variable\n"
				   "3000 T _sinittext\n3000 t early\n3010 T _einittext\n";
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	(void)state;
	assert_ok(op_kernel_read_bytes(text, strlen(text), &kernel));
	assert_string_equal(name_at(kernel->symbols, 0xf), "one");
	assert_string_equal(name_at(kernel->symbols, 0x10), "");
	assert_string_equal(name_at(kernel->symbols, 0x1000), "");
	assert_string_equal(name_at(kernel->symbols, 0x2000), "early");
}

static void lines_may_end_with_a_lone_cr(void **state)
{
	static const char text[] = "1000 T one\r1010 T two\r1020 T _etext\r";
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	(void)state;
	assert_ok(op_kernel_read_bytes(text, strlen(text), &kernel));
	assert_string_equal(name_at(kernel->symbols, 0x1f), "two");
}

static void files_without_symbols_say_why(void **state)
{
	static const struct {
		const char *text, *words;
	} cases[] = {
		{ "", "from map: it names no functions" },
		{ "ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg "
		  "package\n",
		  "names no functions" },
		{ "0000000000000000 T _stext\n0000000000000000 t one\n", "kernel.kptr_restrict" },
		{ "\x02\x21\x4c\x18", "packed with lz4" },
	};
	struct op_kernel *kernel = NULL;

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		put_text("map", cases[i].text);
		assert_fails(op_kernel_read_file("map", &kernel), OP_ERR_UNSUPPORTED,
			     cases[i].words);
	}
	put_bytes("map", "MZ\0\0", 4);
	assert_fails(op_kernel_read_file("map", &kernel), OP_ERR_UNSUPPORTED, "not an ELF file");
	assert_fails(op_kernel_read_file("missing", &kernel), OP_ERR_NOT_FOUND, "missing");
	assert_null(kernel);
}

static void every_layout_of_the_tables_decodes(void **state)
{
	(void)state;
	/* Eight sizes in a row meet each padding, and 503 or 505 functions fill the last marker. */
	for (size_t i = 0; i < 8 * nr_fake_layouts; i++) {
		op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
		op_autobuffer struct op_buffer file = { 0 };
		unsigned nr_functions = 499 + i % 8;

		fake_vmlinux(&fake_layouts[i / 8], nr_functions, &file);

		struct op_error *err = read_buffer(&file, &kernel);

		assert_ok(err ? op_error_wrap(err, "%s", fake_layouts[i / 8].releases) : NULL);
		fake_assert_kernel(kernel, FAKE_LINK_BASE, nr_functions);
		assert_string_equal(kernel->banner, FAKE_BANNER);
		assert_true(op_build_id_equal(&kernel->build_id, &fake_build_id));
		assert_true(kernel->stripped);
	}
}

static void a_quarter_of_a_million_symbols_decode(void **state)
{
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	op_autobuffer struct op_buffer file = { 0 };

	(void)state;
	fake_vmlinux(&fake_layouts[2], 250000, &file);
	assert_ok(read_buffer(&file, &kernel));
	fake_assert_kernel(kernel, FAKE_LINK_BASE, 250000);
}

static void tables_with_a_part_missing_are_refused(void **state)
{
	(void)state;
	for (size_t i = 0; i < nr_fake_layouts; i++) {
		op_autobuffer struct op_buffer rodata = { 0 };
		struct op_kernel *kernel = NULL;

		fake_rodata(&fake_layouts[i], FAKE_LINK_BASE, NR_FUNCTIONS, &rodata);

		/* Either cut takes some of the offsets, wherever they are. */
		size_t head = fake_layouts[i].offsets_last ? 0 : 512;
		size_t tail = fake_layouts[i].offsets_last ? 4 * NR_FUNCTIONS : 0;
		struct op_tables_memory memory = {
			op_cursor_of(rodata.data + head, rodata.size - head - tail),
			FAKE_LINK_BASE + FAKE_RODATA + head,
		};

		assert_fails(op_tables_decode(memory, NULL, NULL, &kernel), OP_ERR_UNSUPPORTED,
			     "found no addresses");
		memory.bytes = op_cursor_at(op_cursor_of(rodata.data, rodata.size),
					    fake_layouts[i].offsets_last ? 512 : 3072);
		assert_fails(op_tables_decode(memory, NULL, NULL, &kernel), OP_ERR_UNSUPPORTED,
			     "found no names");
	}
}

static size_t pack_gzip(const struct op_buffer *in, uint8_t *to, size_t room)
{
	z_stream stream = { (Bytef *)in->data, in->size, .next_out = to, .avail_out = room };

	assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	deflateEnd(&stream);
	return stream.total_out;
}

static size_t pack_xz(const struct op_buffer *in, uint8_t *to, size_t room)
{
	size_t size = 0;

	assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, (uint8_t *)in->data,
						 in->size, to, &size, room),
			 LZMA_OK);
	return size;
}

static size_t pack_zstd(const struct op_buffer *in, uint8_t *to, size_t room)
{
	return ZSTD_compress(to, room, in->data, in->size, 1);
}

static size_t (*const packers[])(const struct op_buffer *, uint8_t *,
				 size_t) = { pack_gzip, pack_xz, pack_zstd };

static void each_compression_of_a_vmlinuz_unpacks(void **state)
{
	op_autobuffer struct op_buffer vmlinux = { 0 };
	const size_t payload_at = 2 * 512 + 16;

	(void)state;
	fake_vmlinux(&fake_layouts[3], NR_FUNCTIONS, &vmlinux);
	for (size_t i = 0; i < OP_ARRAY_SIZE(packers); i++) {
		op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
		uint8_t file[32768] = { [0x1f1] = 1, [0x202] = 'H', 'd', 'r', 'S', [0x248] = 16 };
		size_t size = packers[i](&vmlinux, file + payload_at, sizeof(file) - payload_at);
		uint32_t with_trailer = htole32(size + 4);

		memcpy(file + 0x24c, &with_trailer, sizeof(with_trailer));
		assert_fails(op_kernel_read_bytes(file, payload_at + size / 2, &kernel),
			     OP_ERR_CORRUPT, "vmlinuz that was cut short");
		assert_fails(op_kernel_read_bytes(file + payload_at, size / 2, &kernel),
			     OP_ERR_CORRUPT, "damaged or cut short");
		assert_ok(op_kernel_read_bytes(file, sizeof(file), &kernel));
		fake_assert_kernel(kernel, FAKE_LINK_BASE, NR_FUNCTIONS);
		assert_false(kernel->stripped);
	}
}

static void unpacking_stops_at_its_limit(void **state)
{
	const size_t megabyte = 1 << 20;
	op_autofree char *zeros = calloc(8, megabyte);

	(void)state;
	for (size_t i = 0; i < OP_ARRAY_SIZE(packers); i++) {
		op_autobuffer struct op_buffer out = { 0 };
		uint8_t packed[65536];
		size_t size = packers[i](&(struct op_buffer){ .data = zeros, .size = 8 * megabyte },
					 packed, sizeof(packed));

		assert_fails(op_kernel_unpack(op_cursor_of(packed, size), 2 * megabyte, &out),
			     OP_ERR_LIMIT, "limit of 2 MB");
		assert_true(out.size <= 3 * megabyte);
	}
}

static struct op_identity identity_of(const char *path)
{
	op_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct op_identity identity;

	assert_ok(op_identity_of_file(fd, path, &identity));
	return identity;
}

static void a_file_is_known_by_build_id_or_else_by_inode(void **state)
{
	op_autobuffer struct op_buffer notes = { 0 };
	op_autobuffer struct op_buffer file = { 0 };

	(void)state;
	fake_note("Xen", NT_GNU_BUILD_ID, "other", 5, &notes);
	fake_note("GNU", NT_GNU_ABI_TAG, "other", 5, &notes);
	fake_elf(&notes, NULL, &file);
	put_buffer("plain", &file);
	fake_note("GNU", NT_GNU_BUILD_ID, fake_build_id.bytes, fake_build_id.size, &notes);
	fake_elf(&notes, NULL, &file);
	put_bytes("cut", file.data, file.size - 1);
	put_bytes("copy", file.data, file.size);
	put_buffer("marked", &file);

	struct op_identity plain = identity_of("plain"), marked = identity_of("marked");
	struct op_identity copy = identity_of("copy"), touched = plain;

	touched.mtime_ns++;
	assert_int_equal(plain.build_id.size, 0);
	assert_int_equal(identity_of("cut").build_id.size, 0);
	assert_true(op_build_id_equal(&marked.build_id, &fake_build_id));
	assert_true(op_identity_matches(&marked, &copy));
	assert_false(op_identity_matches(&marked, &plain));
	assert_true(op_identity_matches(&plain, &plain));
	assert_false(op_identity_matches(&plain, &touched));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		folder_test(text_is_read_as_people_save_it),
		cmocka_unit_test(data_between_the_text_sections_is_no_function),
		cmocka_unit_test(lines_may_end_with_a_lone_cr),
		folder_test(files_without_symbols_say_why),
		cmocka_unit_test(every_layout_of_the_tables_decodes),
		cmocka_unit_test(a_quarter_of_a_million_symbols_decode),
		cmocka_unit_test(tables_with_a_part_missing_are_refused),
		cmocka_unit_test(each_compression_of_a_vmlinuz_unpacks),
		cmocka_unit_test(unpacking_stops_at_its_limit),
		folder_test(a_file_is_known_by_build_id_or_else_by_inode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
