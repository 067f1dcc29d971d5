// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/idle.h"

#include <fnmatch.h>

enum role {
	ROLE_UNSEEN,
	ROLE_ANY,
	ROLE_INTERRUPT, /* all that it calls is work */
	ROLE_IDLE,	/* only the idle task gets here */
	ROLE_HYPERCALL, /* how a PV kernel waits, but also how it does anything else */
};

/* The first match counts. */
static const struct {
	const char *pattern;
	enum role role;
} patterns[] = {
	{ "asm_*", ROLE_INTERRUPT },
	{ "*sysvec_*", ROLE_INTERRUPT },
	{ "*softirq*", ROLE_INTERRUPT },
	{ "*_interrupt", ROLE_INTERRUPT },
	{ "*do_IRQ", ROLE_INTERRUPT },
	{ "*_upcall", ROLE_INTERRUPT },
	{ "*hypervisor_callback", ROLE_INTERRUPT },
	{ "flush_smp_call_function_*", ROLE_INTERRUPT },
	{ "do_idle*", ROLE_IDLE },
	{ "cpu_startup_entry", ROLE_IDLE },
	{ "cpu_idle_poll*", ROLE_IDLE },
	{ "cpu_do_idle", ROLE_IDLE },
	{ "arch_cpu_idle*", ROLE_IDLE },
	{ "default_idle*", ROLE_IDLE },
	{ "cpuidle_*", ROLE_IDLE },
	{ "poll_idle*", ROLE_IDLE },
	{ "mwait_idle*", ROLE_IDLE },
	{ "intel_idle*", ROLE_IDLE },
	{ "amd_e400_idle", ROLE_IDLE },
	{ "io_idle", ROLE_IDLE },
	{ "acpi_idle_*", ROLE_IDLE },
	{ "acpi_processor_ffh_cstate_enter", ROLE_IDLE },
	{ "*_safe_halt", ROLE_IDLE },
	{ "native_halt", ROLE_IDLE },
	{ "tick_nohz_idle_*", ROLE_IDLE },
	{ "schedule_idle", ROLE_IDLE },
	{ "xen_hypercall_sched_op", ROLE_HYPERCALL },
	{ "xen_hypercall_pv", ROLE_HYPERCALL },
};

static enum role role_of_name(const char *name)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i].pattern, name, 0))
			return patterns[i].role;
	return ROLE_ANY;
}

static enum role role_at(struct op_idle *idle, const struct op_kernel *kernel, uint64_t address)
{
	const struct op_symbol *symbol = op_symtab_find(kernel->symbols, address - kernel->base);
	size_t count;
	const struct op_symbol *symbols = op_symtab_list(kernel->symbols, &count);

	if (!symbol)
		return ROLE_ANY;
	if (!idle->roles)
		idle->roles = calloc(count, sizeof(*idle->roles));
	if (!idle->roles)
		return role_of_name(symbol->name);
	if (idle->roles[symbol - symbols] == ROLE_UNSEEN)
		idle->roles[symbol - symbols] = role_of_name(symbol->name);
	return idle->roles[symbol - symbols];
}

bool op_idle_is_waiting(struct op_idle *idle, const struct op_kernel *kernel,
			const struct op_chain *chain, bool is_idle_task)
{
	bool in_hypercall = false;

	if (!kernel || !kernel->symbols || !kernel->base)
		return is_idle_task;
	for (uint32_t i = 0; i < chain->depth; i++) {
		enum role role = role_at(idle, kernel, chain->addresses[i] - (i > 0));

		if (role == ROLE_IDLE || role == ROLE_INTERRUPT)
			return role == ROLE_IDLE;
		in_hypercall |= role == ROLE_HYPERCALL;
	}
	return in_hypercall && is_idle_task;
}

void op_idle_free(struct op_idle *idle)
{
	free(op_steal(idle->roles));
}
