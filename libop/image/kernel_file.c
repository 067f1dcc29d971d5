// SPDX-License-Identifier: GPL-3.0-or-later
/* Tells the kinds of kernel file apart, and finds a split debug file. */
#include <elf.h>
#include <errno.h>
#include <sys/mman.h>
#include <zlib.h>

#include "libop/image/builder.h"
#include "libop/image/identity.h"
#include "libop/image/kernel_elf.h"
#include "libop/image/tables.h"
#include "libop/image/unpack.h"
#include "libutil/arena.h"
#include "libutil/file.h"

#define DEBUG_ROOT "/usr/lib/debug"
/* For what is unpacked or read into memory. A distribution's kernel takes under 100 MB. */
#define MEMORY_LIMIT ((size_t)512 << 20)

/* A vmlinux with DWARF is close to a gigabyte, of which little is needed, so files are mapped. */
struct contents {
	struct op_cursor bytes;
	bool mapped;
	struct op_buffer copy; /* of a file that cannot be mapped, as in /proc */
};

static void contents_free(struct contents *contents)
{
	if (contents->mapped)
		munmap((void *)contents->bytes.at, contents->bytes.left);
	op_buffer_free(&contents->copy);
}

static struct op_error *contents_load(const char *path, struct contents *contents)
{
	op_autoclose int fd = -1;
	struct stat status;

	OP_TRY(op_file_open(AT_FDCWD, path, 0, &status, &fd));

	void *map = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	contents->mapped = map != MAP_FAILED;
	if (contents->mapped) {
		contents->bytes = op_cursor_of(map, status.st_size);
		return NULL;
	}
	OP_TRY(op_file_read_fd(fd, path, MEMORY_LIMIT, &contents->copy));
	contents->bytes = op_cursor_of(contents->copy.data, contents->copy.size);
	return NULL;
}

/* Gives NULL unless @path has symbols and belongs to the file with this @id, or else this @crc. */
static struct op_kernel *try_debug_file(const char *path, const struct op_build_id *id,
					uint32_t crc)
{
	op_cleanup(contents_free) struct contents file = { 0 };
	struct op_build_id found = { 0 };
	struct op_kernel *kernel = NULL;

	if (!path || op_failed(contents_load(path, &file)))
		return NULL;
	op_build_id_from_elf(file.bytes.at, file.bytes.left, &found);
	if (id->size ? op_build_id_equal(id, &found)
		     : crc32_z(0, file.bytes.at, file.bytes.left) == crc)
		op_error_free(op_kernel_elf_symbols(file.bytes, &kernel));
	return kernel;
}

static struct op_kernel *find_debug_file(struct op_cursor file, const char *path,
					 const struct op_build_id *id)
{
	static const struct {
		const char *root, *subfolder;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	op_cleanup(op_arena_free) struct op_arena arena = { 0 };
	op_autofree char *real = realpath(path, NULL);
	struct op_build_id_text text = op_build_id_text(id);
	struct op_kernel *kernel = NULL;
	const char *link;
	uint32_t crc;

	if (id->size)
		kernel = try_debug_file(op_arena_printf(&arena,
							DEBUG_ROOT "/.build-id/%.2s/%s.debug",
							text.hex, text.hex + 2),
					id, 0);
	if (!real || !op_kernel_elf_debuglink(file, &link, &crc))
		return kernel;
	for (size_t i = 0; !kernel && i < OP_ARRAY_SIZE(places); i++)
		kernel = try_debug_file(op_arena_printf(&arena, "%s%.*s%s%s", places[i].root,
							(int)(op_path_base(real) - real), real,
							places[i].subfolder, op_path_base(link)),
					id, crc);
	return kernel;
}

static struct op_error *read_tables(struct op_cursor file, struct op_kernel **ret)
{
	struct op_tables_memory rodata;

	if (!op_kernel_elf_rodata(file, &rodata.bytes, &rodata.address) ||
	    !op_tables_have_tokens(rodata))
		return op_error_new(OP_ERR_UNSUPPORTED, "it is stripped of its symbols");
	return op_tables_decode(rodata, NULL, NULL, ret);
}

static struct op_error *read_elf(struct op_cursor file, const char *path, struct op_kernel **ret)
{
	struct op_kernel *kernel = NULL;
	struct op_build_id id = { 0 };
	struct op_error *err = op_kernel_elf_symbols(file, &kernel);

	if (err && err->code != OP_ERR_UNSUPPORTED)
		return err;
	op_error_free(err);
	op_build_id_from_elf(file.at, file.left, &id);
	if (!kernel && path)
		kernel = find_debug_file(file, path, &id);
	if (!kernel) {
		OP_TRY(read_tables(file, &kernel));
		kernel->stripped = true;
	}
	kernel->build_id = id;
	*ret = kernel;
	return NULL;
}

static struct op_error *read_text(struct op_cursor file, struct op_kernel **ret)
{
	op_cleanup(op_kernel_builder_free) struct op_kernel_builder builder = { 0 };
	struct op_span text = { (const char *)file.at, file.left };

	if (memchr(text.at, '\0', text.size))
		return op_error_new(OP_ERR_UNSUPPORTED,
				    "it is not an ELF file, a vmlinuz or a list of symbols");
	OP_TRY(op_kallsyms_parse(text, op_kernel_builder_visit, &builder));

	struct op_error *err = op_kernel_builder_finish(&builder, ret);

	if (!err || err->code != OP_ERR_DENIED)
		return err;
	/* The permission was lacking when the list was saved; now it is a file without symbols. */
	err->code = OP_ERR_UNSUPPORTED;
	return op_error_advise(err, "save it as root, with kernel.kptr_restrict below 2");
}

static struct op_error *read_unpacked(struct op_cursor file, const char *path,
				      struct op_kernel **ret)
{
	if (file.left >= SELFMAG && !memcmp(file.at, ELFMAG, SELFMAG))
		return read_elf(file, path, ret);
	return read_text(file, ret);
}

/* @path is NULL if the bytes are of no file. */
static struct op_error *read_any(struct op_cursor file, const char *path, struct op_kernel **ret)
{
	op_autobuffer struct op_buffer unpacked = { 0 };

	if (!op_kernel_is_packed(file))
		return read_unpacked(file, path, ret);
	OP_TRY(op_kernel_unpack(file, MEMORY_LIMIT, &unpacked));
	OP_TRY(read_unpacked(op_cursor_of(unpacked.data, unpacked.size), path, ret));
	(*ret)->stripped = false;
	return NULL;
}

struct op_error *op_kernel_read_bytes(const void *bytes, size_t size, struct op_kernel **ret)
{
	return read_any(op_cursor_of(bytes, size), NULL, ret);
}

struct op_error *op_kernel_read_file(const char *path, struct op_kernel **ret)
{
	op_cleanup(contents_free) struct contents file = { 0 };
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;

	OP_TRY(contents_load(path, &file));

	struct op_error *err = read_any(file.bytes, path, &kernel);

	if (err)
		return op_error_wrap(err, "cannot take symbols from %s", path);
	OP_TRY_ALLOC(kernel->path = strdup(path));
	*ret = op_steal(kernel);
	return NULL;
}
