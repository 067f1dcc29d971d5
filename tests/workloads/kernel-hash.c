// SPDX-License-Identifier: GPL-3.0-or-later
/* kernel-hash ALGORITHM SECONDS: burns that much CPU time in the kernel module behind a hash. */
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

int main(int argc, char **argv)
{
	static const char data[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };

	if (argc != 3)
		errx(2, "usage: kernel-hash ALGORITHM SECONDS");
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[1]);

	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	if (algorithm < 0 || bind(algorithm, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", argv[1]);

	int hash = accept(algorithm, NULL, NULL);
	clock_t end = clock() + strtol(argv[2], NULL, 10) * CLOCKS_PER_SEC;

	while (clock() < end)
		if (send(hash, data, sizeof(data), MSG_MORE) < 0)
			err(1, "send");
	return 0;
}
