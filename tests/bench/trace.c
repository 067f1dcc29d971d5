// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * trace write FILE RECORDS	makes up a host's trace of at least so many, in xentrace's format
 * trace replay FILE SESSION_DIR	records a file of that format, and prints its number of
 * records
 *
 * A replay takes the daemon's way from Xen's buffers to the disk. No guest's memory is read: all
 * have one made-up kernel, and their programs are not known.
 */
#include <errno.h>
#include <inttypes.h>

#include "daemon/pipeline/recorder.h"
#include "daemon/pipeline/slicer.h"
#include "daemon/source/xentrace/xentrace.h"
#include "libutil/file.h"
#include "tests/bench/guest_kernel.h"
#include "tests/unit/scripted_trace.h"

#define NR_CPUS 64
#define NR_DOMAINS 100
#define VCPUS_PER_CPU 4
#define TURNS_PER_DRAIN 50 /* of a millisecond each */
#define EXITS_PER_TURN 20
#define NR_ADDRESSES 16
#define DRAINS_PER_SLICE 200
#define BUFFER_SIZE (2 << 20)

/* In a file, this comes before each run of records: their CPU, and their size in bytes. */
#define RUN_HEADER (0x1f003 | 2 << 28)

static void put_record(struct op_buffer *out, uint32_t event, uint64_t tsc, const uint32_t *words,
		       size_t count)
{
	uint8_t bytes[OP_MAX_TRACE_RECORD_SIZE];

	op_buffer_put(out, bytes, encode_record(bytes, event, tsc, words, count));
}

static uint32_t vcpu_in_turn(uint32_t cpu, uint64_t turn)
{
	const uint32_t index = cpu * VCPUS_PER_CPU + turn % VCPUS_PER_CPU;

	return OP_VCPU_ID(1 + index % NR_DOMAINS, index / NR_DOMAINS);
}

/* The vCPUs of a CPU take turns. Each is preempted within an exit, and so enters first. */
static unsigned put_turn(struct op_buffer *out, uint32_t cpu, uint64_t turn)
{
	static const uint32_t intel_reasons[] = { 1, 10, 18, 30, 32, 48 };
	const uint64_t step = TRACED_KHZ / (EXITS_PER_TURN + 1);
	uint64_t tsc = (turn + 1) * TRACED_KHZ + cpu;

	put_record(out, state_event(OP_RUNNING, OP_RUNNABLE), tsc,
		   WORDS(vcpu_in_turn(cpu, turn + VCPUS_PER_CPU - 1)));
	put_record(out, state_event(OP_RUNNABLE, OP_RUNNING), tsc, WORDS(vcpu_in_turn(cpu, turn)));
	for (unsigned i = 0; i < EXITS_PER_TURN; i++) {
		const uint64_t place = op_hash(turn * NR_CPUS + cpu, i) % NR_ADDRESSES;
		const uint32_t reason = intel_reasons[place % OP_ARRAY_SIZE(intel_reasons)];

		put_record(out, TRACED_ENTRY, tsc + 2000, NULL, 0);
		tsc += step;
		put_record(out, TRACED_EXIT, tsc, WORDS(reason, HALVES(GUEST_TEXT + 256 * place)));
	}
	return 2 + 2 * EXITS_PER_TURN;
}

static struct op_error *write_trace(const char *path, uint64_t wanted)
{
	op_autofclose FILE *file = fopen(path, "we");
	op_autobuffer struct op_buffer run = { 0 };

	for (uint64_t first = 0, written = 0; file && written < wanted; first += TURNS_PER_DRAIN) {
		for (uint32_t cpu = 0; cpu < NR_CPUS; cpu++) {
			op_buffer_resize(&run, 0);
			for (uint64_t turn = first; turn < first + TURNS_PER_DRAIN; turn++)
				written += put_turn(&run, cpu, turn);
			OP_TRY(op_buffer_check(&run));
			fwrite((const uint32_t[]){ RUN_HEADER, cpu, run.size }, sizeof(uint32_t), 3,
			       file);
			fwrite(run.data, 1, run.size, file);
		}
	}
	return !file || fflush(file) || ferror(file)
		       ? op_error_from_errno(errno, "cannot write %s", path)
		       : NULL;
}

static struct op_error *list_domains(struct op_vmm *vmm, op_domain_states *states)
{
	(void)vmm;
	states->count = 0;
	for (uint32_t id = 0; id <= NR_DOMAINS; id++)
		OP_TRY_ALLOC(op_vec_push(
			states, (struct op_domain_state){ .id = id,
							  .type = id ? OP_DOMAIN_HVM : OP_DOMAIN_PV,
							  .vcpus = 3,
							  .cpu_ns = 1 }));
	return NULL;
}

static struct op_error *read_facts(op_facts_list *list)
{
	op_vec_each(facts, list)
		OP_TRY_ALLOC(asprintf(&facts->name, "guest%" PRIu32, facts->id) >= 0);
	return NULL;
}

static bool is_32_bit_only(struct op_vmm *vmm, const struct op_domain_state *state)
{
	(void)vmm;
	(void)state;
	return false;
}

static void leave_open(struct op_vmm *vmm)
{
	(void)vmm;
}

/* In place of the describer of Linux guests. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(op_linux_guest_traits) __wrap_op_linux_guest_traits;

struct op_kernel_traits __wrap_op_linux_guest_traits(const struct op_linux_guests *guests,
						     const struct op_guest *guest)
{
	(void)guests;
	(void)guest;
	return (struct op_kernel_traits){ 0 };
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct op_error *cut(struct op_slicer *slicer)
{
	struct op_error *unwritten = NULL;

	OP_TRY(op_slicer_cut(slicer));
	OP_TRY(op_slicer_collect(slicer, true, &unwritten));
	return unwritten;
}

/* A round of xentrace's, in which it goes through the CPUs in order, becomes one drain. */
static struct op_error *play(FILE *file, struct op_source *source, struct op_slicer *slicer)
{
	uint32_t head[3], next_cpu = 0, drains = 0;

	while (fread(head, sizeof(head), 1, file) == 1) {
		const uint32_t cpu = head[1], size = head[2];

		if (head[0] != RUN_HEADER || cpu >= NR_CPUS || size > BUFFER_SIZE / 2)
			return op_error_new(OP_ERR_CORRUPT,
					    "this is not the trace of at most %d CPUs, with runs "
					    "of 1 MB at most",
					    NR_CPUS);
		if (cpu < next_cpu) {
			OP_TRY(source->ops->drain(source, &slicer->sink, false));
			if (++drains % DRAINS_PER_SLICE == 0)
				OP_TRY(cut(slicer));
		}
		next_cpu = cpu + 1;
		positions_of(cpu)[0] = 0;
		positions_of(cpu)[1] = fread(positions_of(cpu) + 2, 1, size, file);
	}
	OP_TRY(source->ops->stop(source));
	OP_TRY(source->ops->drain(source, &slicer->sink, true));
	return cut(slicer);
}

static struct op_error *replay(const char *path, const char *session_dir)
{
	static const struct op_vmm_ops ops = { .close = leave_open,
					       .list_domains = list_domains,
					       .is_32_bit_only = is_32_bit_only,
					       .read_facts = read_facts };
	struct op_vmm vmm = { &ops };
	struct op_guest_tracker *tracker = NULL;
	op_autofclose FILE *file = fopen(path, "re");
	op_cleanup(op_settings_free) struct op_settings settings = { 0 };
	op_cleanup(op_session_closep) struct op_session *session = NULL;
	op_cleanup(op_describer_closep) struct op_describer *describer = NULL;
	op_cleanup(op_kernel_freep) struct op_kernel *kernel = NULL;
	op_cleanup(op_source_closep) struct op_source *source = NULL;
	op_cleanup(op_slicer_closep) struct op_slicer *slicer = NULL;
	op_autobuffer struct op_buffer status = { 0 };

	if (!file)
		return op_error_from_errno(errno, "cannot read %s", path);
	traced = (struct scripted_trace){ .nr_cpus = NR_CPUS, .buffer_size = BUFFER_SIZE };
	op_recorder_tune_malloc();
	op_settings_init(&settings);
	settings.no_vmlinux = true;
	OP_TRY(op_settings_set(&settings, "passive-domains", "all"));
	OP_TRY(op_session_open(session_dir, NULL, &session));
	OP_TRY(op_session_lock(session, NULL));
	OP_TRY(op_session_reset(session));
	OP_TRY(op_slicer_open(&settings, session, NULL, &slicer));
	OP_TRY(op_guest_tracker_open(&vmm, 1, &settings, NULL, &tracker));
	describer = &tracker->describer;
	OP_TRY(op_xentrace_open(tracker, NULL, OP_WANT_EXITS | OP_WANT_WAITS, &source));
	OP_TRY(op_slicer_begin(slicer, &source, 1));
	op_slicer_set_sampling(slicer, true);
	OP_TRY(describer->ops->update(describer, &slicer->sink));
	OP_TRY(make_guest_kernel(&kernel));
	for (uint32_t id = 1; id <= NR_DOMAINS; id++)
		OP_TRY(op_sink_put(&slicer->sink, &(struct op_record){ OP_RECORD_GUEST_KERNEL,
								       .kernel = { id, kernel } }));
	OP_TRY(source->ops->start(source));
	OP_TRY(play(file, source, slicer));
	source->ops->describe(source, &status);
	fputs(op_buffer_text(&status), stdout);
	return NULL;
}

int main(int argc, char **argv)
{
	op_autoerror struct op_error *err = NULL;

	if (argc == 4 && !strcmp(argv[1], "write"))
		err = write_trace(argv[2], strtoull(argv[3], NULL, 10));
	else if (argc == 4 && !strcmp(argv[1], "replay"))
		err = replay(argv[2], argv[3]);
	else
		err = op_error_new(OP_ERR_USAGE,
				   "give write FILE RECORDS, or replay FILE SESSION_DIR");
	if (err)
		fprintf(stderr, "trace: %s\n", err->message);
	return err != NULL;
}
