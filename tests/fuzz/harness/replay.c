// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Stands in for libFuzzer in `make check`. NAME.replay gives its target each file in corpus/NAME,
 * whole and then damaged in fixed ways, and reports in TAP. Files that are named are given whole.
 */
#include <glob.h>

#include "libutil/file.h"
#include "libutil/hash.h"
#include "tests/fuzz/harness/fuzz.h"

#define SEED_LIMIT (1 << 20)
#define ROUNDS 32

/* A copy of the exact size lets AddressSanitizer see a read past the end. */
static void run(const struct op_buffer *seed, size_t size, size_t flip_at, uint8_t flip)
{
	op_autofree uint8_t *copy = malloc(size ?: 1);

	FUZZ_CHECK(copy);
	memcpy(copy, op_buffer_text(seed), size);
	if (flip_at < size)
		copy[flip_at] ^= flip;
	LLVMFuzzerTestOneInput(copy, size);
}

static void replay(size_t number, const char *path, unsigned rounds)
{
	op_autobuffer struct op_buffer seed = { 0 };
	op_autoerror struct op_error *err = op_file_read(AT_FDCWD, path, SEED_LIMIT, &seed);

	if (err) {
		printf("not ok %zu %s\n", number, err->message);
		return;
	}
	run(&seed, seed.size, 0, 0);
	for (unsigned round = 0; seed.size && round < rounds; round++) {
		size_t at = op_hash(seed.size, round) % seed.size;

		run(&seed, round ? at : 0, 0, 0);
		run(&seed, seed.size, at, 1 << round % 8);
	}
	printf("ok %zu seed %s\n", number, op_path_base(path));
}

static void replay_all(char **paths, size_t count, unsigned rounds)
{
	printf("1..%zu\n", count);
	for (size_t i = 0; i < count; i++)
		replay(i + 1, paths[i], rounds);
}

int main(int argc, char **argv)
{
	op_autobuffer struct op_buffer pattern = { 0 };
	struct op_span name = op_span_of(op_path_base(argv[0]));
	glob_t seeds;

	setlinebuf(stdout);
	if (argc > 1) {
		replay_all(argv + 1, argc - 1, 0);
		return 0;
	}
	op_span_eat_suffix(&name, ".replay");
	op_buffer_printf(&pattern, "%s/tests/fuzz/corpus/%.*s/*", getenv("TOP_SRCDIR") ?: "..",
			 OP_SPAN_ARGS(name));
	if (glob(op_buffer_text(&pattern), 0, NULL, &seeds)) {
		printf("1..1\nnot ok 1 no seeds match %s\n", op_buffer_text(&pattern));
		return 1;
	}
	replay_all(seeds.gl_pathv, seeds.gl_pathc, ROUNDS);
	globfree(&seeds);
	return 0;
}
