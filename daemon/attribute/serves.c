// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/serves.h"

#include <ctype.h>
#include <pwd.h>

#define FIRST_RESERVED_DOMAIN 0x7ff0

static uint32_t parse_domain(struct op_span digits)
{
	uint64_t id;

	return op_span_number(digits, 10, &id) && id < FIRST_RESERVED_DOMAIN ? id : OP_NONE;
}

/*
 * netback has "vif7.0-q0-guest-rx" and "vif7.0-q0-dealloc". blkback has "7.xvda-0", where the disk
 * is named as in the guest's configuration. All are cut to 15 characters.
 */
uint32_t op_serves_by_thread_name(struct op_span name)
{
	bool is_network = op_span_eat(&name, "vif");
	struct op_span digits;

	if (!op_next_field(&name, '.', &digits) || !name.size)
		return OP_NONE;
	if (is_network ? !isdigit((unsigned char)*name.at) : !isalnum((unsigned char)*name.at))
		return OP_NONE;
	return parse_domain(digits);
}

uint32_t op_serves_by_command_line(struct op_span arguments)
{
	for (struct op_span word; op_next_field(&arguments, '\0', &word);)
		if ((op_span_is(word, "-xen-domid") || op_span_is(word, "--xen-domid")) &&
		    op_next_field(&arguments, '\0', &word))
			return parse_domain(word);
	return OP_NONE;
}

static uint32_t id_of_user(const char *name)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	return found ? found->pw_uid : OP_NONE;
}

/* Reading a command line touches the process's memory, so a stranger's is left alone. */
static uint32_t find_device_model_domain(const struct op_process *process)
{
	op_autobuffer struct op_buffer arguments = { 0 };
	struct op_span comm = op_span_of(process->comm);
	uint32_t tid = op_process_thread(process);
	struct op_proc_status status;

	if (!op_span_eat(&comm, "qemu") || !op_proc_read_status(tid, &status))
		return OP_NONE;

	/* With dm_restrict, libxl runs it as a shared user, or as a base user plus the domain's id.
	 */
	uint32_t user = status.real_user;
	bool serves_any = user == 0 || user == id_of_user("xen-qemuuser-shared");
	uint32_t base = serves_any ? OP_NONE : id_of_user("xen-qemuuser-range-base");
	bool serves_one = user > base && user - base < FIRST_RESERVED_DOMAIN;

	if ((!serves_any && !serves_one) || !op_proc_read(tid, "cmdline", &arguments))
		return OP_NONE;

	uint32_t domain = op_serves_by_command_line(op_buffer_span(&arguments));

	return serves_any || domain == user - base ? domain : OP_NONE;
}

uint32_t op_serves(struct op_process *process)
{
	if (!process->serves_known)
		process->serves = process->is_kernel_thread
					  ? op_serves_by_thread_name(op_span_of(process->comm))
					  : find_device_model_domain(process);
	process->serves_known = true;
	return process->serves;
}
