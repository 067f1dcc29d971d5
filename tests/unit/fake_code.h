// SPDX-License-Identifier: GPL-3.0-or-later
/* Modules, kernel code and its unwind tables for a made-up Linux guest. It needs no cmocka. */
#pragma once

#include "tests/unit/fake_linux.h"

#define FAKE_TEXT UINT64_C(0xffffffff81000000)
#define FAKE_MODULE_AREA UINT64_C(0xffffffffc0000000)
#define FAKE_FUNCTION_SIZE 256
#define FAKE_STACK_SIZE 16384

/*
 * Loads a module whose function number N is called PREFIX and N, and takes FAKE_FUNCTION_SIZE bytes
 * but for a gap of 16 at the end. Its build-id is 20 times the first letter of @prefix.
 */
uint64_t fake_load_module(struct fake_linux *fake, const char *name, uint64_t start,
			  const char *prefix, unsigned nr_functions);
/* As above, but with its struct module at @module. */
void fake_load_module_at(struct fake_linux *fake, uint64_t module, const char *name, uint64_t start,
			 const char *prefix, unsigned nr_functions);
/* Leaves its memory as it is. */
void fake_unload_module(struct fake_linux *fake, uint64_t module);

enum fake_unwinder {
	FAKE_ORC_WITH_END_BIT, /* until Linux 6.3 */
	FAKE_ORC_WITH_END_TYPE,
	FAKE_ORC_RENUMBERED, /* as in Linux 7.3 */
	FAKE_ORC_UNKNOWN,
	FAKE_FRAME_POINTERS,
};

/* The kernel's functions, side by side. The comments say what their frames are. */
enum fake_function {
	FAKE_SCHEDULE,	     /* a return address */
	FAKE_WORKER,	     /* a local word, the caller's bp, a return address */
	FAKE_FRAMED,	     /* found through bp */
	FAKE_ALIGNED,	     /* the word below bp holds where it ends */
	FAKE_ON_IRQ_STACK,   /* sp points to the task's sp, where a return address is */
	FAKE_ENTRY,	     /* a struct pt_regs */
	FAKE_EARLY_ENTRY,    /* one word, and an interrupt frame */
	FAKE_THREAD_START,   /* the outermost */
	FAKE_WITHOUT_A_RULE, /* unknown */
	FAKE_NR_FUNCTIONS,
	FAKE_HYPERCALL_PAGE = 16, /* the tables claim a return address, whatever was pushed */
};

static inline uint64_t fake_function(enum fake_function function)
{
	return FAKE_TEXT + (uint64_t)function * FAKE_FUNCTION_SIZE;
}

/* The caller frees fake->kernel.symbols. */
void fake_add_kernel(struct fake_linux *fake, enum fake_unwinder unwinder);
/* The whole of @module gets the frame that the kernel's function @like has. */
void fake_add_module_rule(struct fake_linux *fake, enum fake_unwinder unwinder, uint64_t module,
			  enum fake_function like);

/* Writes a call into the function at @caller, and returns the address after it. */
uint64_t fake_call(struct fake_linux *fake, uint64_t caller, uint64_t callee);
