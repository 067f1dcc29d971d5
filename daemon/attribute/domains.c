// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/attribute/domains.h"

#include "libop/store/tally.h"

bool op_domain_count(const struct op_output *output, struct op_machine *machine,
		     enum op_source_kind source, enum op_outcome outcome, uint64_t count)
{
	uint32_t position = op_output_domain(output, machine);

	if (position == OP_NONE)
		return false;
	output->slice->domains.items[position].tally[source].of[outcome] += count;
	return true;
}

bool op_domain_add_account(const struct op_output *output, struct op_machine *machine,
			   const struct op_raw_account *account)
{
	uint32_t position = op_output_domain(output, machine);

	if (position == OP_NONE)
		return false;

	struct op_domain *entry = &output->slice->domains.items[position];

	entry->kernel_cpu_ns += account->cpu_ns;
	for (int part = 0; part < OP_NR_ACCOUNT_PARTS; part++)
		entry->account[part] += account->parts[part];
	return true;
}

/* Samples have come before the first description of their machine. They stay its samples. */
static bool correct_entry(const struct op_output *output, const struct op_machine *machine)
{
	struct op_domain *entry = &output->slice->domains.items[machine->memos.domain.id];
	struct op_domain corrected = machine->domain;

	corrected.name = op_strings_intern(&output->slice->strings, corrected.name);
	if (!corrected.name)
		return false;
	op_domain_clear_sums(&corrected);
	op_domain_add_sums(&corrected, entry);
	*entry = corrected;
	return true;
}

bool op_domain_announce(const struct op_output *output, struct op_machine *machine,
			const struct op_domain *description)
{
	bool is_guessed = !machine->is_described && op_memo_holds(machine->memos.domain, output);

	/* Under another name it is another entry, with other images. */
	if (op_machine_is_renamed(machine, description))
		machine->memos = (struct op_machine_memos){ 0 };
	if (!op_machine_describe(machine, description) ||
	    (is_guessed && !correct_entry(output, machine)))
		return false;

	uint32_t position = op_output_domain(output, machine);

	if (position == OP_NONE)
		return false;

	struct op_domain *entry = &output->slice->domains.items[position];

	entry->type = description->type;
	entry->vcpus = description->vcpus;
	entry->cpu_ns += description->cpu_ns;
	entry->paused_ns += description->paused_ns;
	return true;
}
