// SPDX-License-Identifier: GPL-3.0-or-later
/* bpf-burn SECONDS: burns that much CPU time in a BPF program "burner", which ends with it. */
#include <err.h>
#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int load_program(void)
{
	/* r0 = 0; do r0 += 1; while (r0 < 20000); return r0; */
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .imm = 0 },
		{ .code = BPF_ALU64 | BPF_ADD, .imm = 1 },
		{ .code = BPF_JMP | BPF_JLT, .off = -2, .imm = 20000 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = sizeof(code) / sizeof(*code),
		.insns = (uintptr_t)code,
		.license = (uintptr_t) "GPL",
		.prog_name = "burner",
	};

	return syscall(SYS_bpf, BPF_PROG_LOAD, &load, offsetof(union bpf_attr, prog_ifindex));
}

int main(int argc, char **argv)
{
	static const char packet[64];
	int program = load_program();

	if (argc != 2)
		errx(2, "usage: bpf-burn SECONDS");
	if (program < 0)
		err(1, "cannot load the program");

	clock_t end = clock() + strtol(argv[1], NULL, 10) * CLOCKS_PER_SEC;
	union bpf_attr run = { .test = {
				       .prog_fd = program,
				       .data_in = (uintptr_t)packet,
				       .data_size_in = sizeof(packet),
				       .repeat = 1000,
			       } };

	while (clock() < end)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run.test)))
			err(1, "cannot run the program");
	return 0;
}
