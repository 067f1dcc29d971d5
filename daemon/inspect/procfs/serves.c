// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/procfs/serves.h"

#include <ctype.h>
#include <pwd.h>

#include "daemon/inspect/procfs/proc.h"
#include "libutil/timed_call.h"

#define FIRST_RESERVED_DOMAIN 0x7ff0
#define USER_LOOKUP_LIMIT_NS (2 * OP_NS_PER_S)
#define TAPDISK_RECHECK_NS OP_NS_PER_S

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

/* tapdisk maps the statistics of each connected disk: /dev/shm/td3-PID/vbd-DOMAIN-DISK. */
static uint32_t domain_of_disk(struct op_span line)
{
	struct op_span word, path = { 0 }, digits;

	for (int i = 0; i < 6 && op_next_word(&line, &word); i++)
		path = word;
	if (!op_span_eat(&path, "/dev/shm/td3-") || !op_next_field(&path, '/', &digits) ||
	    !op_span_eat(&path, "vbd-") || !op_next_field(&path, '-', &digits))
		return OP_NONE;
	return parse_domain(digits);
}

uint32_t op_serves_by_maps(struct op_span maps)
{
	uint32_t only = OP_NONE;

	for (struct op_span line; op_next_line(&maps, &line);) {
		uint32_t domain = domain_of_disk(line);

		if (only == OP_NONE)
			only = domain;
		else if (domain != OP_NONE && domain != only)
			return OP_NONE;
	}
	return only;
}

static uint32_t id_of_user(const char *name)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	getpwnam_r(name, &entry, strings, sizeof(strings), &found);
	return found ? found->pw_uid : OP_NONE;
}

static void look_up_users(void *users)
{
	*(struct op_model_users *)users = (struct op_model_users){
		.shared = id_of_user("xen-qemuuser-shared"),
		.bases = { id_of_user("xen-qemuuser-range-base"), id_of_user("qemu_base") },
	};
}

struct op_model_users op_model_users_find(const struct op_notifier *notifier)
{
	static const struct op_timed_call lookup = { look_up_users, free, USER_LOOKUP_LIMIT_NS };
	struct op_model_users *job = malloc(sizeof(*job)), users = OP_NO_MODEL_USERS;

	if (job && op_timed_call_run(&lookup, job, NULL)) {
		users = *job;
		free(job);
	} else {
		op_notify(notifier, OP_WARNING,
			  "the user database does not answer, so only device models that run as "
			  "root are credited to their guests; check `getent passwd qemu_base`");
	}
	return users;
}

static bool may_serve(const struct op_model_users *users, uint32_t user, uint32_t domain)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(users->bases); i++)
		if (user > users->bases[i] && user - users->bases[i] == domain)
			return true;
	return user == 0 || user == users->shared;
}

static bool may_serve_any(const struct op_model_users *users, uint32_t user)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(users->bases); i++)
		if (user > users->bases[i] && user - users->bases[i] < FIRST_RESERVED_DOMAIN)
			return true;
	return may_serve(users, user, OP_NONE);
}

/* Reading a command line touches the process's memory, so a stranger's is left alone. */
static uint32_t find_device_model_domain(const struct op_model_users *users, uint32_t tid)
{
	op_autobuffer struct op_buffer arguments = { 0 };
	struct op_proc_status status;

	if (!op_proc_read_status(tid, &status) || !may_serve_any(users, status.real_user) ||
	    !op_proc_read(tid, "cmdline", &arguments))
		return OP_NONE;

	uint32_t domain = op_serves_by_command_line(op_buffer_span(&arguments));

	return may_serve(users, status.real_user, domain) ? domain : OP_NONE;
}

static uint32_t find_tapdisk_domain(uint32_t tid)
{
	op_autobuffer struct op_buffer maps = { 0 };
	struct op_proc_status status;

	if (!op_proc_read_status(tid, &status) || status.real_user != 0 ||
	    !op_proc_read(tid, "maps", &maps))
		return OP_NONE;
	return op_serves_by_maps(op_buffer_span(&maps));
}

struct op_service op_serves(const struct op_model_users *users, const struct op_process *process,
			    uint64_t time_ns)
{
	struct op_span name = op_span_of(process->name.text);
	struct op_service service = { .guest = OP_NONE, .until_ns = UINT64_MAX };

	if (process->is_kernel_thread) {
		service.guest = op_serves_by_thread_name(name);
	} else if (op_span_is(name, OP_TAPDISK)) {
		/* It starts before it is given a disk, and can be given another. */
		service.guest = find_tapdisk_domain(op_process_thread(process));
		service.until_ns = time_ns + TAPDISK_RECHECK_NS;
	} else if (op_span_eat(&name, "qemu")) {
		service.guest = find_device_model_domain(users, op_process_thread(process));
	}
	return service;
}
