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

static bool is_user(uint32_t user, const char *name, uint32_t offset)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	return found && found->pw_uid + offset == user;
}

/* With dm_restrict, libxl runs a device model as one of these. */
static bool may_serve(uint32_t user, uint32_t domain)
{
	return user == 0 || is_user(user, "xen-qemuuser-range-base", domain) ||
	       is_user(user, "xen-qemuuser-shared", 0);
}

static uint32_t find_device_model_domain(const struct op_process *process)
{
	op_autobuffer struct op_buffer arguments = { 0 };
	struct op_span comm = op_span_of(process->comm);
	uint32_t tid = op_process_thread(process);
	struct op_proc_status status;

	if (!op_span_eat(&comm, "qemu") || !op_proc_read_status(tid, &status))
		return OP_NONE;
	if (!op_proc_read(tid, "cmdline", &arguments))
		return OP_NONE;

	uint32_t domain = op_serves_by_command_line(op_buffer_span(&arguments));

	return domain != OP_NONE && may_serve(status.real_user, domain) ? domain : OP_NONE;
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
