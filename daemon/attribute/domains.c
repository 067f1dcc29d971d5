// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/domains.h"

#include <sys/utsname.h>

#include "libop/store/tally.h"
#include "libutil/file.h"

#define MAX_BACKLOG_SIZE (2 << 20)

/* The first group of digits of a random UUID, and the next two. */
static uint64_t read_boot_id(void)
{
	op_autobuffer struct op_buffer text = { 0 };
	uint64_t id = 0, group;

	if (op_failed(op_file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, &text)))
		return 0;

	struct op_span rest = op_buffer_span(&text), digits;

	for (int i = 0; i < 3 && op_next_field(&rest, '-', &digits); i++)
		if (op_span_number(digits, 16, &group))
			id = id << 16 | group;
	return id;
}

bool op_domains_init(struct op_domains *domains)
{
	struct utsname machine = { 0 };

	uname(&machine);
	*domains = (struct op_domains){
		.local.domain = { .name = strdup(machine.nodename),
				  .boot = read_boot_id(),
				  .local = true,
				  .type = OP_DOMAIN_NATIVE,
				  .vcpus = sysconf(_SC_NPROCESSORS_ONLN) },
	};
	return domains->local.domain.name != NULL;
}

static void free_guest(struct op_known_domain *guest)
{
	if (!guest)
		return;
	op_backlog_free(&guest->backlog);
	free((char *)guest->domain.name);
	free(guest);
}

void op_domains_free(struct op_domains *domains)
{
	op_map_each(entry, &domains->guests)
		free_guest(entry->value);
	op_map_free(&domains->guests);
	free((char *)domains->local.domain.name);
}

void op_domains_remove(struct op_domains *domains, uint32_t id)
{
	free_guest(op_map_remove(&domains->guests, id));
}

static struct op_known_domain *find_or_add_guest(struct op_domains *domains, uint32_t id)
{
	struct op_known_domain *known = op_map_get(&domains->guests, id);

	if (known)
		return known;

	op_autofree struct op_known_domain *guest = calloc(1, sizeof(*guest));

	return guest && op_map_put(&domains->guests, id, guest) ? op_steal(guest) : NULL;
}

static bool describe(struct op_known_domain *known, const struct op_domain *domain)
{
	const char *name = domain->name ? domain->name : "";
	uint64_t boot = domain->local && !domain->boot ? known->domain.boot : domain->boot;
	char *copy = strdup(domain->local && !*name ? known->domain.name : name);

	if (!copy)
		return false;
	free((char *)known->domain.name);
	known->domain = *domain;
	known->domain.name = copy;
	known->domain.boot = boot;
	return true;
}

/* Samples may have come before the first description of our own domain. They are its samples. */
static bool correct_local(const struct op_known_domain *local, const struct op_output *output)
{
	struct op_domain *entry = &output->slice->domains.items[local->id.id];
	struct op_domain corrected = local->domain;

	corrected.name = op_strings_intern(&output->slice->strings, corrected.name);
	if (!corrected.name)
		return false;
	op_domain_clear_sums(&corrected);
	op_domain_add_sums(&corrected, entry);
	*entry = corrected;
	return true;
}

bool op_domains_announce(struct op_domains *domains, const struct op_output *output,
			 const struct op_domain *domain)
{
	struct op_known_domain *known =
		domain->local ? &domains->local : find_or_add_guest(domains, domain->id);

	if (!known || !describe(known, domain))
		return false;
	if (domain->local) {
		domains->local_is_described = true;
		if (op_memo_holds(known->id, output) && !correct_local(known, output))
			return false;
	} else {
		/* A guest that was renamed is another entry, with other images. */
		*known = (struct op_known_domain){ .domain = known->domain,
						   .kernel = known->kernel,
						   .backlog = known->backlog };
	}

	uint32_t position = op_domain_position(known, output);

	if (position == OP_NONE)
		return false;

	struct op_domain *entry = &output->slice->domains.items[position];

	entry->type = domain->type;
	entry->vcpus = domain->vcpus;
	entry->cpu_ns += domain->cpu_ns;
	entry->paused_ns += domain->paused_ns;
	return true;
}

bool op_backlog_add(struct op_backlog *backlog, const struct op_raw_sample *sample)
{
	struct op_raw_sample copy = *sample;

	if (backlog->size > MAX_BACKLOG_SIZE)
		return false;
	copy.user_state = NULL;
	for (uint32_t i = 0; i < copy.nr_chains; i++) {
		size_t size = copy.chains[i].depth * sizeof(uint64_t);
		void *addresses = op_arena_alloc(&backlog->addresses, size);

		if (!addresses)
			return false;
		if (size && copy.chains[i].addresses)
			copy.chains[i].addresses =
				memcpy(addresses, copy.chains[i].addresses, size);
		backlog->size += size;
	}
	backlog->size += sizeof(copy);
	return op_vec_push(&backlog->samples, copy);
}

void op_backlog_free(struct op_backlog *backlog)
{
	op_vec_free(&backlog->samples);
	op_arena_free(&backlog->addresses);
	*backlog = (struct op_backlog){ 0 };
}
