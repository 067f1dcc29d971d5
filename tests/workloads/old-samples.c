// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Writes one sample file of OProfile's, and the folders above it.
 *
 *	old-samples [-v VERSION] [-H HEADER_SIZE] [-c CPU_TYPE] [-m MTIME] [-k] [-K] [-b] FILE
 *ENTRY...
 *
 * An entry is KEY=COUNT, or CALLER:CALLEE=COUNT in a {cg} file. -k marks the image as a kernel's,
 * -K the callee, and -b the file as big-endian. The CPU is "AMD64 generic" by default.
 */
#include "tests/workloads/old-samples.h"

#include <stdlib.h>
#include <unistd.h>

static bool parse_entry(const char *text, uint64_t *key, uint32_t *count)
{
	char *end;

	*key = strtoull(text, &end, 0);
	if (*end == ':')
		*key = *key << 32 | strtoull(end + 1, &end, 0);
	if (*end != '=')
		return false;
	*count = strtoul(end + 1, &end, 0);
	return !*end;
}

int main(int argc, char **argv)
{
	struct old_file file = { .version = 0x13, .cpu_type = UINT32_MAX };

	for (int option; (option = getopt(argc, argv, "v:H:c:m:kKb")) != -1;) {
		uint64_t number = optarg ? strtoull(optarg, NULL, 0) : 0;

		if (option == '?')
			return 2;
		file.version = option == 'v' ? number : file.version;
		file.header_size = option == 'H' ? number : file.header_size;
		file.cpu_type = option == 'c' ? number : file.cpu_type;
		file.mtime = option == 'm' ? number : file.mtime;
		file.is_kernel |= option == 'k';
		file.callee_is_kernel |= option == 'K';
		file.big_endian |= option == 'b';
	}
	if (file.cpu_type == UINT32_MAX)
		file.cpu_type = file.version == 0x13 ? 69 : 81;
	for (int i = optind + 1, n = 0; i < argc; i++, n++) {
		if (n == OLD_MAX_ENTRIES ||
		    !parse_entry(argv[i], &file.entries[n].key, &file.entries[n].count)) {
			fprintf(stderr, "old-samples: cannot add the entry %s\n", argv[i]);
			return 2;
		}
	}
	if (optind == argc || !old_write(argv[optind], &file)) {
		perror("old-samples");
		return 1;
	}
	return 0;
}
