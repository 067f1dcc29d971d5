// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/source/xentrace/follower.h"

#define NR_TURNS 1024 /* that each CPU remembers; a power of two */

/* credit holds a capped vCPU back for some of its periods, which are 1 to 1,000 ms long. */
#define SHORTEST_CAP_MS 1
#define LONGEST_CAP_MS 1000

#define STILL_MS 10000

struct vcpu {
	uint32_t id;
	uint16_t last_cpu;
	unsigned nr_places; /* in the sums of exits */

	enum op_run_state state;
	uint64_t state_tsc;
	uint64_t state_gaps; /* the state is known while this equals the follower's */

	bool is_in_xen;
	struct op_trace_key exit;
	uint64_t exit_cycles; /* up to @resumed_tsc */
	uint64_t resumed_tsc; /* when it exited, or got a CPU again */
};

/* From @tsc on, until the next turn, the CPU was the @domain's. */
struct turn {
	uint64_t tsc;
	uint16_t domain;
};

struct op_traced_cpu {
	struct vcpu *current; /* NULL if it is not known */
	uint64_t nr_turns;
	struct turn turns[NR_TURNS]; /* a ring of the latest */
};

bool op_follower_init(struct op_follower *follower, size_t nr_cpus, uint64_t tsc_khz,
		      bool wants_waits)
{
	*follower = (struct op_follower){ .tsc_khz = tsc_khz,
					  .wants_waits = wants_waits,
					  .cpus = calloc(nr_cpus + 1, sizeof(*follower->cpus)),
					  .nr_cpus = nr_cpus,
					  .gaps = 1,
					  .first_gaps = 1 };
	return follower->cpus;
}

void op_follower_free(struct op_follower *follower)
{
	op_map_each(entry, &follower->vcpus)
		free(entry->value);
	op_map_free(&follower->vcpus);
	op_trace_sums_free(&follower->exits);
	op_trace_sums_free(&follower->waits);
	free(op_steal(follower->cpus));
}

/* The counters of two CPUs may differ a little. */
static uint64_t cycles_between(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static struct vcpu *find_vcpu(struct op_follower *follower, uint32_t id)
{
	struct vcpu *known = op_map_get(&follower->vcpus, id);

	if (known)
		return known;

	op_autofree struct vcpu *vcpu = malloc(sizeof(*vcpu));

	if (!vcpu || !op_map_put(&follower->vcpus, id, vcpu))
		return NULL;
	*vcpu = (struct vcpu){ .id = id, .last_cpu = OP_UNKNOWN_CPU };
	return op_steal(vcpu);
}

/* A guest chooses its addresses, and each costs the recorder time. */
static bool count_exit(struct op_follower *follower, struct vcpu *vcpu, struct op_trace_key key,
		       uint64_t cycles)
{
	if (key.address && vcpu->nr_places >= OP_MAX_EXIT_PLACES &&
	    !op_trace_sums_find(&follower->exits, key))
		key.address = 0;

	size_t before = follower->exits.list.count;
	bool ok = op_trace_sums_add(&follower->exits, key, cycles);

	vcpu->nr_places += follower->exits.list.count - before;
	return ok;
}

static bool end_exit(struct op_follower *follower, struct vcpu *vcpu)
{
	if (!vcpu || !vcpu->is_in_xen)
		return true;
	vcpu->is_in_xen = false;
	return count_exit(follower, vcpu, vcpu->exit, vcpu->exit_cycles);
}

static bool take_exit(struct op_follower *follower, struct vcpu *vcpu,
		      const struct op_trace_record *record)
{
	if (!vcpu) {
		follower->nr_unidentified++;
		return true;
	}

	const struct op_trace_key key = { record->address, vcpu->id, record->reason, 0 };

	if (record->kind == OP_TRACE_PV_EXIT)
		return count_exit(follower, vcpu, key, 0);
	if (!end_exit(follower, vcpu))
		return false;
	vcpu->is_in_xen = true;
	vcpu->exit = key;
	vcpu->exit_cycles = 0;
	vcpu->resumed_tsc = record->tsc;
	return true;
}

static void begin_turn(struct op_traced_cpu *cpu, uint16_t domain, uint64_t tsc)
{
	if (!cpu->nr_turns || cpu->turns[(cpu->nr_turns - 1) % NR_TURNS].domain != domain)
		cpu->turns[cpu->nr_turns++ % NR_TURNS] = (struct turn){ tsc, domain };
}

static void run(struct op_follower *follower, uint32_t number, struct vcpu *vcpu, uint64_t tsc)
{
	struct op_traced_cpu *cpu = &follower->cpus[number];

	if (cpu->current != vcpu)
		vcpu->resumed_tsc = tsc;
	cpu->current = vcpu;
	vcpu->last_cpu = number;
	begin_turn(cpu, OP_VCPU_DOMAIN(vcpu->id), tsc);
}

static bool count_wait(struct op_follower *follower, const struct vcpu *vcpu, uint16_t behind,
		       uint16_t cpu, uint64_t cycles)
{
	return !cycles ||
	       op_trace_sums_add(&follower->waits,
				 (struct op_trace_key){ 0, vcpu->id, behind, cpu }, cycles);
}

/* Shares a wait out among those who had the CPU meanwhile that @vcpu gets at @end_tsc. */
static bool share_wait(struct op_follower *follower, const struct vcpu *vcpu, uint32_t number,
		       uint64_t end_tsc)
{
	const struct op_traced_cpu *cpu = &follower->cpus[number];
	const uint64_t oldest = cpu->nr_turns - OP_MIN(cpu->nr_turns, NR_TURNS);

	for (uint64_t next = cpu->nr_turns; next > oldest && end_tsc > vcpu->state_tsc; next--) {
		const struct turn *turn = &cpu->turns[(next - 1) % NR_TURNS];
		uint64_t start_tsc = OP_MIN(OP_MAX(turn->tsc, vcpu->state_tsc), end_tsc);

		if (!count_wait(follower, vcpu, turn->domain, number, end_tsc - start_tsc))
			return false;
		end_tsc = start_tsc;
	}
	return count_wait(follower, vcpu, OP_BEHIND_UNKNOWN, number,
			  cycles_between(vcpu->state_tsc, end_tsc));
}

/* For a wait that has not ended with a CPU. Most likely it is for the one that it had before. */
static bool share_open_wait(struct op_follower *follower, const struct vcpu *vcpu, uint64_t end_tsc)
{
	if (vcpu->last_cpu != OP_UNKNOWN_CPU)
		return share_wait(follower, vcpu, vcpu->last_cpu, end_tsc);
	return count_wait(follower, vcpu, OP_BEHIND_UNKNOWN, OP_UNKNOWN_CPU,
			  cycles_between(vcpu->state_tsc, end_tsc));
}

static void set_state(const struct op_follower *follower, struct vcpu *vcpu,
		      enum op_run_state state, uint64_t tsc)
{
	vcpu->state = state;
	vcpu->state_tsc = tsc;
	vcpu->state_gaps = follower->gaps;
}

static bool is_known_as(const struct op_follower *follower, const struct vcpu *vcpu,
			enum op_run_state state)
{
	return vcpu->state_gaps == follower->gaps && vcpu->state == state;
}

static bool can_wait(const struct op_follower *follower, const struct vcpu *vcpu)
{
	return follower->wants_waits && OP_VCPU_DOMAIN(vcpu->id) != OP_IDLE_DOMAIN;
}

/* Counts the state that @record ends, if that was a wait whose beginning is known. */
static bool end_state(struct op_follower *follower, struct vcpu *vcpu, uint32_t number,
		      const struct op_trace_record *record)
{
	/* If no record is missing, one that has had none has waited ever since tracing began. */
	if (record->from == OP_RUNNABLE && vcpu->state_gaps != follower->gaps &&
	    follower->gaps == follower->first_gaps)
		set_state(follower, vcpu, OP_RUNNABLE, follower->first_tsc);
	if (!can_wait(follower, vcpu) || !is_known_as(follower, vcpu, record->from))
		return true;

	const uint64_t cycles = cycles_between(vcpu->state_tsc, record->tsc);

	if (record->from == OP_RUNNABLE)
		return record->to == OP_RUNNING ? share_wait(follower, vcpu, number, record->tsc)
						: share_open_wait(follower, vcpu, record->tsc);
	if (record->from != OP_OFFLINE)
		return true;
	if (record->to == OP_RUNNING)
		return count_wait(follower, vcpu, OP_BEHIND_PARKING, number, cycles);
	return cycles < SHORTEST_CAP_MS * follower->tsc_khz ||
	       cycles > LONGEST_CAP_MS * follower->tsc_khz ||
	       count_wait(follower, vcpu, OP_BEHIND_PAUSE, vcpu->last_cpu, cycles);
}

/* A vCPU is woken from any CPU, but starts and stops running on its own. */
static bool take_state(struct op_follower *follower, uint32_t number, struct vcpu *vcpu,
		       const struct op_trace_record *record)
{
	struct op_traced_cpu *cpu = &follower->cpus[number];

	if (OP_VCPU_DOMAIN(vcpu->id) == OP_IDLE_DOMAIN && OP_VCPU_NUMBER(vcpu->id) != number)
		follower->schedules_by_core = true;
	if (!end_state(follower, vcpu, number, record))
		return false;
	set_state(follower, vcpu, record->to, record->tsc);
	if (record->from == OP_RUNNING) {
		if (cpu->current == vcpu)
			vcpu->exit_cycles += cycles_between(vcpu->resumed_tsc, record->tsc);
		cpu->current = NULL;
		vcpu->last_cpu = number;
	}
	if (record->to == OP_RUNNING)
		run(follower, number, vcpu, record->tsc);
	return true;
}

static bool take_named(struct op_follower *follower, uint32_t number,
		       const struct op_trace_record *record)
{
	struct vcpu *vcpu = find_vcpu(follower, record->vcpu);

	if (!vcpu)
		return false;
	follower->first_tsc = follower->first_tsc ?: record->tsc;
	follower->latest_tsc = OP_MAX(follower->latest_tsc, record->tsc);
	if (record->kind == OP_TRACE_STATE)
		return take_state(follower, number, vcpu, record);
	if (record->kind == OP_TRACE_LOSS &&
	    !(op_follower_lose(follower, number) && end_exit(follower, vcpu)))
		return false;
	run(follower, number, vcpu, record->tsc);
	return true;
}

bool op_follower_take(struct op_follower *follower, uint32_t cpu,
		      const struct op_trace_record *record)
{
	struct vcpu *current = follower->cpus[cpu].current;

	switch (record->kind) {
	case OP_TRACE_OTHER:
		return true;
	case OP_TRACE_EXIT:
	case OP_TRACE_PV_EXIT:
		return take_exit(follower, current, record);
	case OP_TRACE_HYPERCALL:
		if (current)
			current->exit.cause = record->reason;
		return true;
	case OP_TRACE_ENTRY:
		if (current)
			current->exit_cycles += cycles_between(current->resumed_tsc, record->tsc);
		return end_exit(follower, current);
	default:
		return take_named(follower, cpu, record);
	}
}

void op_follower_doubt(struct op_follower *follower)
{
	follower->gaps++;
}

bool op_follower_lose(struct op_follower *follower, uint32_t cpu)
{
	op_follower_doubt(follower);
	follower->cpus[cpu].nr_turns = 0;
	return end_exit(follower, op_steal(follower->cpus[cpu].current));
}

bool op_follower_count_long_waits(struct op_follower *follower, uint64_t least_ms)
{
	op_map_each(entry, &follower->vcpus) {
		struct vcpu *vcpu = entry->value;

		if (!can_wait(follower, vcpu) || !is_known_as(follower, vcpu, OP_RUNNABLE) ||
		    cycles_between(vcpu->state_tsc, follower->latest_tsc) <
			    least_ms * follower->tsc_khz)
			continue;
		if (!share_open_wait(follower, vcpu, follower->latest_tsc))
			return false;
		vcpu->state_tsc = follower->latest_tsc;
	}
	return true;
}

bool op_follower_end(struct op_follower *follower)
{
	if (!op_follower_count_long_waits(follower, 0))
		return false;
	for (size_t cpu = 0; cpu < follower->nr_cpus; cpu++)
		if (!op_follower_lose(follower, cpu))
			return false;
	op_map_each(entry, &follower->vcpus)
		if (!end_exit(follower, entry->value))
			return false;
	follower->first_gaps = follower->gaps;
	follower->first_tsc = follower->latest_tsc = 0;
	return true;
}

void op_follower_clear(struct op_follower *follower)
{
	op_trace_sums_clear(&follower->exits);
	op_trace_sums_clear(&follower->waits);
	follower->nr_unidentified = 0;
	op_map_each(entry, &follower->vcpus)
		((struct vcpu *)entry->value)->nr_places = 0;
}

static bool is_running(const struct op_follower *follower, const struct vcpu *vcpu)
{
	/* After a loss it may seem to run on several. */
	for (size_t cpu = 0; cpu < follower->nr_cpus; cpu++)
		if (follower->cpus[cpu].current == vcpu)
			return true;
	return false;
}

void op_follower_prune(struct op_follower *follower, bool (*is_wanted)(void *arg, uint32_t domain),
		       void *arg)
{
	for (size_t i = follower->vcpus.entries.count; i--;) {
		struct vcpu *vcpu = follower->vcpus.entries.items[i].value;

		if (cycles_between(vcpu->state_tsc, follower->latest_tsc) <
			    STILL_MS * follower->tsc_khz ||
		    is_wanted(arg, OP_VCPU_DOMAIN(vcpu->id)) || is_running(follower, vcpu))
			continue;
		free(op_map_remove(&follower->vcpus, vcpu->id));
	}
}
