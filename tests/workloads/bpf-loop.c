// SPDX-License-Identifier: GPL-3.0-or-later
/* Loads a BPF program called "divide", attaches it to nothing, and has the kernel run it for ever.
 */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 1000

static int load(void)
{
	struct bpf_insn program[LENGTH] = { { .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1 } };
	union bpf_attr attr;

	for (int i = 1; i < LENGTH - 1; i++)
		program[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_DIV | BPF_K, .imm = 3 };
	program[LENGTH - 1].code = BPF_JMP | BPF_EXIT;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)program;
	attr.insn_cnt = LENGTH;
	attr.license = (uintptr_t) "GPL";
	memcpy(attr.prog_name, "divide", sizeof("divide"));
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

/* With any argument, it only tells by its status whether the kernel takes the program. */
int main(int argc, char **argv)
{
	char packet[64] = { 0 };
	union bpf_attr attr;
	int program = load();

	if (program < 0)
		err(1, "cannot load a BPF program");
	if (argc > 1)
		return 0;
	printf("%s: loaded\n", argv[0]);
	fflush(stdout);
	do {
		memset(&attr, 0, sizeof(attr));
		attr.test.prog_fd = program;
		attr.test.data_in = (uintptr_t)packet;
		attr.test.data_size_in = sizeof(packet);
		attr.test.repeat = 1000;
	} while (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)) == 0);
	err(1, "cannot run a BPF program");
}
