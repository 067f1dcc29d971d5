// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/waits/stop.h"

#include "daemon/x86/registers.h"

/* Returns where the next words go. */
static uint64_t *copy_words(uint64_t *to, const uint64_t **words, size_t count)
{
	if (*words)
		*words = memcpy(to, *words, count * sizeof(*to));
	return to + count;
}

static void find_user_place(struct op_stop *stop)
{
	const struct op_chain *outer = &stop->chains[stop->nr_chains - 1];
	struct op_user_state *user = &stop->user_state;
	const struct op_x86_abi *abi = op_x86_abi(user->is_64_bit);
	uint64_t registers[OP_X86_NR_REGISTERS];

	if (op_x86_registers_from_perf(user->is_64_bit, user->mask, user->regs, registers)) {
		stop->ip = registers[abi->ip];
		stop->sp = registers[abi->sp];
	} else if (outer->mode == OP_MODE_USER) {
		stop->ip = outer->addresses[0];
	}
	/* The kernel's workers for io_uring have user registers, all of them 0. */
	if (!stop->sp)
		user->mask = 0;
}

struct op_stop *op_stop_new(const struct op_raw_sample *sample)
{
	struct op_user_state user = { 0 };
	size_t nr_addresses = 0;

	if (sample->user_state)
		user = (struct op_user_state){ .is_64_bit = sample->user_state->is_64_bit,
					       .mask = sample->user_state->mask,
					       .regs = sample->user_state->regs };
	for (uint32_t i = 0; i < sample->nr_chains; i++)
		nr_addresses += sample->chains[i].depth;

	size_t nr_registers = __builtin_popcountll(user.mask);
	struct op_stop *stop =
		malloc(sizeof(*stop) + (nr_addresses + nr_registers) * sizeof(uint64_t));

	if (!stop)
		return NULL;
	*stop = (struct op_stop){ .references = 1,
				  .cgroup_id = sample->cgroup_id,
				  .flags = sample->flags,
				  .nr_chains = sample->nr_chains,
				  .user_state = user };

	uint64_t *next = stop->words;

	for (uint32_t i = 0; i < sample->nr_chains; i++) {
		stop->chains[i] = sample->chains[i];
		next = copy_words(next, &stop->chains[i].addresses, stop->chains[i].depth);
	}
	copy_words(next, &stop->user_state.regs, nr_registers);
	find_user_place(stop);
	stop->place = op_hash_bytes(op_hash(op_hash(stop->ip, stop->sp), stop->cgroup_id),
				    stop->words, nr_addresses * sizeof(uint64_t));
	return stop;
}

struct op_stop *op_stop_at(uint64_t ip, uint64_t sp, bool unwinds)
{
	const struct op_x86_abi *abi = op_x86_abi(true);
	uint64_t registers[OP_X86_NR_REGISTERS] = { 0 }, values[OP_X86_NR_REGISTERS];
	const struct op_user_state user = { .is_64_bit = sp > UINT32_MAX,
					    .mask = OP_X86_PERF_REGISTERS,
					    .regs = values };

	registers[abi->ip] = ip;
	registers[abi->sp] = sp;
	op_x86_registers_to_perf(registers, values);
	return op_stop_new(&(struct op_raw_sample){ .flags = unwinds ? 0 : OP_SAMPLE_TRUNCATED,
						    .chains = { { OP_MODE_USER, 1, &ip } },
						    .nr_chains = 1,
						    .user_state = unwinds ? &user : NULL });
}

struct op_stop *op_stop_share(struct op_stop *stop)
{
	if (stop)
		stop->references++;
	return stop;
}

void op_stop_release(struct op_stop *stop)
{
	if (!stop || --stop->references)
		return;
	op_stop_drop_stack(stop);
	free(stop);
}

void op_stop_take_stack(struct op_stop *stop, void *bytes, size_t size, size_t *copied_bytes)
{
	stop->user_state.stack = bytes;
	stop->user_state.stack_size = size;
	stop->copied_bytes = copied_bytes;
	*copied_bytes += size;
}

void op_stop_drop_stack(struct op_stop *stop)
{
	if (!stop || !stop->user_state.stack)
		return;
	free((void *)op_steal(stop->user_state.stack));
	*stop->copied_bytes -= stop->user_state.stack_size;
	stop->user_state.stack_size = 0;
}

void op_stop_describe(const struct op_stop *stop, struct op_raw_sample *sample)
{
	static const uint64_t nowhere;

	sample->lacks_address = !stop;
	sample->chains[0] = (struct op_chain){ OP_MODE_KERNEL, 1, &nowhere };
	sample->nr_chains = 1;
	if (!stop)
		return;
	memcpy(sample->chains, stop->chains, sizeof(sample->chains));
	sample->nr_chains = stop->nr_chains;
	sample->cgroup_id = stop->cgroup_id;
	sample->flags = stop->flags;
	sample->user_state = stop->user_state.mask ? &stop->user_state : NULL;
}
