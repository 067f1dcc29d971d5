// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/machine/contents.h"

#include "libutil/clock.h"

#define LOOK_INTERVAL_NS OP_NS_PER_S

/* Lays the pages of @binary from @offset on over the part @where of its region. */
static struct op_region *lay(struct op_process *process, struct op_mapping where,
			     struct op_binary *binary, uint64_t offset)
{
	const struct op_raw_map map = { .start = where.start,
					.end = where.end,
					.offset = offset,
					.path = binary->path,
					.device = binary->identity.device,
					.inode = binary->identity.inode };
	op_cleanup(op_region_releasep) struct op_region *region =
		op_region_new(&map, where.region->mapped_ns);

	if (!region)
		return NULL;
	region->binary = op_binary_share(binary);
	region->cover = op_region_share(where.region);
	return op_space_map(&process->space, region) ? region : NULL;
}

static bool may_have_member_at(const struct op_region *region, uint64_t address)
{
	return region->kind == OP_IMAGE_FILE && !region->cover && !region->lacks_members &&
	       !(region->binary && op_outline_has_code_at(&region->binary->outline,
							  op_region_offset(region, address)));
}

static bool look_for_member(struct op_machine *machine, struct op_process *process,
			    struct op_mapping mapping, uint64_t address)
{
	struct op_inspector *inspector = machine->inspector;
	struct op_region *region = mapping.region;

	if (!op_machine_find_binary(machine, process, region))
		return false;
	if (!may_have_member_at(region, address) || region->binary->was_put_off)
		return true;

	const struct op_member_place member = inspector->ops->find_member(
		inspector, region->binary, op_region_offset(region, address));

	if (!member.binary) {
		region->lacks_members = !member.was_put_off && !region->has_members;
		return true;
	}

	const struct op_binary_outline *outline = &member.binary->outline;
	const uint64_t offset = op_region_offset(region, address) - member.start;

	mapping.start = address - OP_MIN(address - mapping.start, offset - outline->code_start);
	mapping.end = address + OP_MIN(mapping.end - address, outline->code_end - offset);
	region->has_members = true;

	struct op_region *laid =
		lay(process, mapping, member.binary, offset - (address - mapping.start));

	op_binary_release(member.binary);
	if (laid)
		laid->certain_ns = region->certain_ns;
	return laid;
}

static bool set_covered(struct op_process *process, uint64_t start, uint64_t end,
			struct op_region *original)
{
	return op_space_put(&process->covered, (struct op_mapping){ start, end, original });
}

static bool ask(struct op_machine *machine, struct op_process *process,
		const struct op_text_question *question, uint64_t time_ns)
{
	struct op_inspector *inspector = machine->inspector;
	const uint64_t page = op_page_start(question->address);

	if (!op_machine_find_share(machine, process))
		return false;

	const struct op_text_match match =
		inspector->ops->compare_text(inspector, process, question);

	if (match.verdict == OP_TEXT_UNREADABLE) {
		process->unreadable_until_ns = time_ns + LOOK_INTERVAL_NS;
		process->unreadable_thread = op_process_thread(process);
	}
	if (match.verdict == OP_TEXT_OTHER)
		return op_space_put(&process->space, (struct op_mapping){ page, page + OP_PAGE_SIZE,
									  question->cover }) &&
		       set_covered(process, page, page + OP_PAGE_SIZE, NULL);
	if (match.verdict != OP_TEXT_SAME)
		return true;

	const uint64_t certain_ns = question->original->certain_ns;
	struct op_region *copy =
		lay(process, (struct op_mapping){ match.start, match.end, question->cover },
		    question->original->binary, match.offset);

	if (!copy)
		return false;
	copy->certain_ns = certain_ns;
	copy->may_change = match.may_change;
	/* What has been found holds for all the samples that were taken before, and not yet read.
	 */
	copy->checked_ns = OP_MAX(match.read_ns, time_ns);
	return set_covered(process, match.start, match.end, NULL);
}

/* The start of a file's text, copied into a file of huge pages, looks like an ELF file. */
static bool is_anonymous(const struct op_region *region)
{
	return region->kind == OP_IMAGE_ANON ||
	       (!region->cover && region->binary->outline.is_fragment);
}

/* Only its bytes tell a copy from other code that has been given the same addresses. */
static bool look_for_copy(struct op_machine *machine, struct op_process *process,
			  struct op_mapping mapping, uint64_t address, uint64_t time_ns)
{
	struct op_text_question question = { .address = address,
					     .start = mapping.start,
					     .end = mapping.end,
					     .cover = mapping.region };

	if (process->ended_ns || (time_ns < process->unreadable_until_ns &&
				  process->unreadable_thread == op_process_thread(process)))
		return true;
	if (mapping.region->may_change) {
		question.cover = mapping.region->cover;
		question.original = mapping.region;
		question.was_same = true;
		return mapping.region->checked_ns >= time_ns ||
		       ask(machine, process, &question, time_ns);
	}

	const struct op_mapping *covered = op_space_find(process->covered, address);

	if (!covered)
		return true;
	if (!op_machine_examine(machine, process, mapping.region))
		return false;
	if (!is_anonymous(mapping.region))
		return true;
	if (!op_machine_examine(machine, process, covered->region))
		return false;
	if (!covered->region->binary || !covered->region->binary->outline.code_end)
		return set_covered(process, covered->start, covered->end, NULL);
	question.start = OP_MAX(question.start, covered->start);
	question.end = OP_MIN(question.end, covered->end);
	question.original = covered->region;
	return ask(machine, process, &question, time_ns);
}

/*
 * A child has its parent's copy for as long as neither can write to it. Asking the parent serves
 * later children too, and those that end before they can be read.
 */
static bool inherit_copy(struct op_machine *machine, struct op_process *process,
			 struct op_mapping mapping, uint64_t address, uint64_t time_ns)
{
	struct op_process *parent = op_tasks_find(&machine->tasks, process->parent);
	const struct op_mapping *theirs = parent ? op_space_find(parent->space, address) : NULL;

	if (theirs && theirs->region == mapping.region) {
		if (!look_for_copy(machine, parent, *theirs, address, time_ns))
			return false;
		theirs = op_space_find(parent->space, address);
	}
	if (!theirs || theirs->region->cover != mapping.region || theirs->region->may_change)
		return true;
	mapping = (struct op_mapping){ OP_MAX(mapping.start, theirs->start),
				       OP_MIN(mapping.end, theirs->end), theirs->region };
	return op_space_put(&process->space, mapping) &&
	       set_covered(process, mapping.start, mapping.end, NULL);
}

/* No record tells of mremap(), by which a process can move its anonymous code over a file's. */
static bool look_for_moves(struct op_machine *machine, struct op_process *process, uint64_t time_ns)
{
	if (!process->anonymous_ns || process->ended_ns ||
	    (process->anonymous_ns <= process->looked_ns &&
	     time_ns < process->looked_ns + LOOK_INTERVAL_NS))
		return true;
	return op_machine_find_share(machine, process) &&
	       machine->inspector->ops->read_moves(machine->inspector, process);
}

bool op_machine_mapping(struct op_machine *machine, struct op_process *process, uint64_t address,
			uint64_t time_ns, const struct op_mapping **ret)
{
	if (op_machine_is_asked(machine))
		return machine->inspector->ops->read_mapping(machine->inspector, process, address,
							     time_ns, ret);
	if (!look_for_moves(machine, process, time_ns))
		return false;
	*ret = op_space_find(process->space, address);
	if (*ret && may_have_member_at((*ret)->region, address)) {
		if (!look_for_member(machine, process, **ret, address))
			return false;
		*ret = op_space_find(process->space, address);
	}
	if (*ret && op_space_find(process->covered, address)) {
		if (!inherit_copy(machine, process, **ret, address, time_ns))
			return false;
		*ret = op_space_find(process->space, address);
	}
	if (*ret && process->covered) {
		if (!look_for_copy(machine, process, **ret, address, time_ns))
			return false;
		*ret = op_space_find(process->space, address);
	}
	return true;
}
