// SPDX-License-Identifier: GPL-3.0-or-later
/* Processes, their mappings and their files, in a made-up Linux guest. It needs no cmocka. */
#pragma once

#include "tests/unit/fake_linux.h"

#define FAKE_CODE_START 0x400000
#define FAKE_VMA_SIZE 0x10000

/* The addresses of a task's structures. */
struct fake_process {
	uint64_t task, stack, fs_base;
	uint64_t mm, table; /* @table is the first of two pages */
	uint64_t leaves[2]; /* of its maple tree: below and from 2^40 */
	struct op_page_root root;
};

/* An empty file at @path, which has a mount point for each "//". */
uint64_t fake_open_file(struct fake_linux *fake, const char *path);
/* A struct css_set. */
uint64_t fake_cgroups(struct fake_linux *fake, const char *unified, const char *cpu);

struct fake_process fake_kernel_thread(struct fake_linux *fake, uint32_t pid, const char *name);
/* It runs @path, which is mapped at FAKE_CODE_START. */
struct fake_process fake_start_process(struct fake_linux *fake, uint32_t pid, const char *path);
struct fake_process fake_start_thread(struct fake_linux *fake, const struct fake_process *leader,
				      uint32_t tid, const char *name);
/* The new address space gets the structure and the page tables of the old one. */
void fake_exec(struct fake_linux *fake, struct fake_process *process, const char *path);
void fake_rename(struct fake_linux *fake, const struct fake_process *process, const char *name);

/* Maps code, above all that the process has in that half. @file may be 0. Returns the VMA. */
uint64_t fake_mmap(struct fake_linux *fake, const struct fake_process *process, uint64_t start,
		   uint64_t file, uint64_t offset);

/* Makes it the current task of @cpu. */
void fake_switch_to(struct fake_linux *fake, uint32_t cpu, const struct fake_process *process);
/* As they are while it runs at @ip, whose sign gives the mode. */
struct op_vcpu_registers fake_registers(const struct fake_process *process, uint64_t ip);
