// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/jit/runtime.h"

#include "daemon/inspect/capture/locate.h"
#include "daemon/inspect/procfs/proc.h"
#include "daemon/inspect/share_calls.h"

/* Each holds up to three descriptors. Later ones hold none, and so need their files to stay. */
#define MAX_HOLDERS 128
/* For all histories. */
#define TOTAL_ROOM ((size_t)512 << 20)
/* With the sampling off, only whoever has asked for the profile waits. */
#define LONG_STINT_NS (4 * OP_NS_PER_S)
/* About what it takes to look for a process's files, and to look at one code of a history. */
#define CALL_WORK_NS (OP_NS_PER_MS / 20)
#define STEP_WORK_NS 4
/* A search that is no longer than this costs no more than the rest of a frame does. */
#define FREE_STEPS 64
/* A runtime that writes without end gets a twentieth of the recorder's time. */
#define REST_FACTOR 20
/* Longer than records take to arrive, which delays the first look at a prompt writer's map. */
#define HINDSIGHT_NS (2 * OP_NS_PER_S)

void op_jit_commons_begin_stint(struct op_jit_commons *commons, bool is_pass)
{
	commons->stint_ns =
		is_pass && !commons->shares->is_sampling ? LONG_STINT_NS : OP_JIT_STINT_NS;
	op_shares_renew(commons->shares, OP_POOL_JIT_READING);
	op_shares_renew(commons->shares, OP_POOL_JIT_SEARCHING);
}

static uint64_t time_left(const struct op_jit_runtime *runtime, enum op_resource pool)
{
	return op_share_soft_room(runtime->share, pool, runtime->commons->stint_ns);
}

/* 0 if no process has the pid. */
static uint64_t start_ticks_of(uint32_t pid)
{
	op_autobuffer struct op_buffer text = { 0 };
	struct op_proc_stat stat;

	return op_proc_read(pid, "stat", &text) && op_proc_parse_stat(op_buffer_span(&text), &stat)
		       ? stat.start_ticks
		       : 0;
}

/* A process may change its user, after it has opened its map or before. */
static void update_identity(const struct op_jit_runtime *runtime, struct op_jit_process *who)
{
	const struct op_process *process = runtime->process;
	struct op_proc_status status;

	who->tid = 0;
	if (process->ended_ns || runtime->is_gone ||
	    !op_proc_read_status(op_process_thread(process), &status))
		return;
	who->tid = op_process_thread(process);
	who->inner_pid = status.inner_pid;
	who->users[2] = status.real_user;
	who->users[3] = status.effective_user;
	if (who->is_guessed)
		memcpy(who->users, who->users + 2, 2 * sizeof(*who->users));
	who->is_guessed = false;
}

static void adopt(struct op_jit_runtime *runtime, struct op_process *process)
{
	runtime->process = op_process_share(process);
	runtime->nr_file_maps = process->nr_file_maps - 1;
	if (!runtime->is_holder &&
	    op_share_room(runtime->share, OP_POOL_JIT_HANDLES, MAX_HOLDERS)) {
		runtime->is_holder = true;
		op_share_take(runtime->share, OP_POOL_JIT_HANDLES, 1);
	}
}

bool op_jit_runtime_init(struct op_jit_runtime *runtime, struct op_jit_commons *commons,
			 struct op_process *process, uint32_t relative)
{
	struct op_proc_status status = { .real_user = geteuid(), .effective_user = geteuid() };
	struct op_jit_process who = { .pid = process->pid,
				      .inner_pid = process->pid,
				      .is_guessed = true,
				      .forked_ns = process->forked_ns };

	*runtime = (struct op_jit_runtime){
		.commons = commons,
		.share = process->share,
		.start_ticks = process->ended_ns ? 0 : start_ticks_of(process->pid),
		.round = commons->round - 1,
	};
	adopt(runtime, process);
	update_identity(runtime, &who);
	if (who.is_guessed) {
		op_proc_read_status(relative, &status);
		who.users[0] = who.users[2] = status.real_user;
		who.users[1] = who.users[3] = status.effective_user;
	}
	runtime->files = op_jit_files_new(who);
	return runtime->files != NULL;
}

void op_jit_runtime_let_go(struct op_jit_runtime *runtime)
{
	op_share_give_back(runtime->share, OP_POOL_JIT_HANDLES, runtime->is_holder);
	runtime->is_holder = false;
	op_jit_files_let_go(runtime->files);
}

void op_jit_runtime_deinit(struct op_jit_runtime *runtime)
{
	op_share_give_back(runtime->share, OP_POOL_JIT_HANDLES, runtime->is_holder);
	op_share_give_back(runtime->share, OP_POOL_JIT_MEMORY, runtime->size);
	op_jit_files_free(runtime->files);
	op_process_release(runtime->process);
}

bool op_jit_runtime_resume(struct op_jit_runtime *runtime, struct op_process *process)
{
	struct op_process *before = runtime->process;

	if (before->ended_ns || runtime->is_ousted ||
	    !op_process_has_same_program(before, process) ||
	    runtime->start_ticks != start_ticks_of(process->pid))
		return false;
	adopt(runtime, process);
	op_process_release(before);
	return true;
}

/* Empty if it maps no file. */
static struct op_span file_name_of(const struct op_region *region)
{
	const char *slash = region->kind == OP_IMAGE_FILE ? strrchr(region->path, '/') : NULL;
	struct op_span name = op_span_of(slash ? slash + 1 : "");

	op_span_eat_suffix(&name, OP_DELETED_SUFFIX);
	return name;
}

/* A child of a fork has its parent's marker too. */
static bool is_marker(const struct op_jit_runtime *runtime, const struct op_region *region)
{
	const struct op_jit_process *who = &runtime->files->process;
	struct op_span name = file_name_of(region);
	uint64_t pid;

	if (!op_span_eat(&name, "jit-") || !op_span_eat_suffix(&name, ".dump") ||
	    !op_span_number(name, 10, &pid))
		return false;
	return pid == who->inner_pid || pid == who->pid || (who->is_guessed && !runtime->forker);
}

/* Finds its jitdump's marker, and whether it is a JVM. */
static bool search_mappings(struct op_jit_runtime *runtime)
{
	struct op_jit_files *files = runtime->files;
	const struct op_region *latest = NULL;

	if (!runtime->process->space || runtime->nr_file_maps == runtime->process->nr_file_maps)
		return true;
	runtime->nr_file_maps = runtime->process->nr_file_maps;
	op_vec_each(mapping, &runtime->process->space->mappings) {
		runtime->is_jvm |= op_span_is(file_name_of(mapping->region), "libjvm.so");
		if (is_marker(runtime, mapping->region) &&
		    (!latest || mapping->region->mapped_ns > latest->mapped_ns))
			latest = mapping->region;
	}
	if (!latest || (files->marker.path && files->marker.inode == latest->inode))
		return true;

	bool is_first = !files->marker.path;

	free(files->marker.path);
	files->marker = (struct op_jit_marker){ strdup(latest->path), latest->start, latest->end,
						latest->device, latest->inode };
	files->of[OP_JIT_DUMP].stamp = 0;
	runtime->looked_ns = 0;
	if (is_first)
		runtime->rested_ns = 0;
	return files->marker.path != NULL;
}

static uint64_t work_so_far(const struct op_jit_files *files)
{
	return files->of[OP_JIT_DUMP].log.work_ns + files->of[OP_JIT_MAP].log.work_ns;
}

/* It changes whenever names are forgotten. */
static uint64_t sum_of_gaps(const struct op_jit_files *files)
{
	return files->of[OP_JIT_DUMP].log.history.gap_ns + files->of[OP_JIT_MAP].log.history.gap_ns;
}

/* Reads within its user's shares. Returns the CPU time that it took. */
static uint64_t read_and_pay(struct op_jit_runtime *runtime, bool is_thorough)
{
	const struct op_jit_limits limits = {
		op_share_soft_room(runtime->share, OP_POOL_JIT_MEMORY, TOTAL_ROOM),
		/* One long file leaves some time for the other processes of its user. */
		op_fair_room(time_left(runtime, OP_POOL_JIT_READING), 0, 0),
	};
	const uint64_t work_ns = work_so_far(runtime->files), gaps = sum_of_gaps(runtime->files);
	uint64_t cpu_ns = op_jit_files_read(&runtime->files, limits, is_thorough, runtime->share);
	const struct op_jit_files *files = runtime->files;

	runtime->is_put_off = files && (files->of[OP_JIT_DUMP].log.is_behind ||
					files->of[OP_JIT_MAP].log.is_behind);
	if (!files)
		return cpu_ns;
	op_share_take(runtime->share, OP_POOL_JIT_READING,
		      CALL_WORK_NS + work_so_far(files) - work_ns);
	if (sum_of_gaps(files) != gaps && runtime->size + limits.growth < OP_MAX_JIT_ROOM)
		op_jit_runtime_exceed(runtime, OP_POOL_JIT_MEMORY);
	return cpu_ns;
}

static bool must_wait(struct op_jit_runtime *runtime)
{
	bool must = !time_left(runtime, OP_POOL_JIT_READING);

	runtime->is_put_off |= must;
	return must;
}

static void update_size(struct op_jit_runtime *runtime, uint64_t now)
{
	size_t size = 0;

	for (int i = 0; i < OP_NR_JIT_FORMATS; i++) {
		const struct op_jit_log *log = &runtime->files->of[i].log;

		size += log->history.size;
		runtime->changed_ns = OP_MAX(runtime->changed_ns, log->written.latest_ns);
	}
	if (size != runtime->size)
		runtime->changed_ns = OP_MAX(runtime->changed_ns, now);
	op_share_give_back(runtime->share, OP_POOL_JIT_MEMORY, runtime->size);
	op_share_take(runtime->share, OP_POOL_JIT_MEMORY, size);
	runtime->size = size;
}

static bool read_files(struct op_jit_runtime *runtime, bool is_thorough, uint64_t now)
{
	runtime->is_cut_off = !op_share_may_call(runtime->share, OP_CALL_JIT);
	if (runtime->is_cut_off)
		return true;
	update_identity(runtime, &runtime->files->process);

	const struct op_jit_process who = runtime->files->process;
	uint64_t cpu_ns = read_and_pay(runtime, is_thorough);

	runtime->has_news = false;
	runtime->rested_ns = now + REST_FACTOR * cpu_ns;
	runtime->is_cut_off = !runtime->files;
	/* The marker has gone with the files, and must be searched for again. */
	runtime->nr_file_maps -= runtime->is_cut_off;
	if (!runtime->files && !(runtime->files = op_jit_files_new(who)))
		return false;
	runtime->looked_ns = runtime->is_cut_off ? 0 : now;
	if (!runtime->is_holder)
		op_jit_files_let_go(runtime->files);
	update_size(runtime, now);
	return true;
}

static bool look(struct op_jit_runtime *runtime)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (runtime->is_ousted)
		return true;
	runtime->has_news = runtime->has_news || !op_jit_files_are_unchanged(runtime->files);
	if (runtime->has_news)
		return now < runtime->rested_ns || must_wait(runtime) ||
		       read_files(runtime, false, now);
	runtime->looked_ns = now;
	return true;
}

bool op_jit_runtime_catch_up(struct op_jit_runtime *runtime, uint64_t time_ns)
{
	for (; runtime; time_ns = runtime->process->forked_ns, runtime = runtime->forker)
		if ((!runtime->is_ousted && !search_mappings(runtime)) ||
		    (runtime->looked_ns < time_ns && !look(runtime)))
			return false;
	return true;
}

bool op_jit_runtime_read(struct op_jit_runtime *runtime)
{
	for (; runtime && runtime->round != runtime->commons->round; runtime = runtime->forker) {
		if (must_wait(runtime))
			continue;

		uint64_t ticks = start_ticks_of(runtime->process->pid);

		runtime->round = runtime->commons->round;
		runtime->is_ousted |=
			ticks && (runtime->is_gone ||
				  (runtime->start_ticks && ticks != runtime->start_ticks));
		runtime->is_gone |= !ticks || runtime->is_ousted;
		runtime->is_put_off = false;
		if (!runtime->is_ousted &&
		    !(search_mappings(runtime) &&
		      read_files(runtime, true, op_clock_ns(CLOCK_MONOTONIC))))
			return false;
	}
	return true;
}

/* What a file says, and which one it is. */
struct finding {
	struct op_jit_verdict verdict;
	const struct op_jit_log *log;
};

/* A jitdump has exact times, so it comes first. */
static struct finding ask_files(const struct op_jit_runtime *runtime, uint64_t address,
				struct op_jit_when during)
{
	const struct op_jit_files *files = runtime->files;
	struct finding found = { 0 };

	for (int i = 0; i < OP_NR_JIT_FORMATS && found.verdict.basis == OP_JIT_NOTHING; i++) {
		found.log = &files->of[i].log;
		if (!found.log->history.codes.count || found.log->seen_ns < during.latest_ns)
			continue;
		found.verdict = op_jit_history_find(&found.log->history, address, during);
		if (found.verdict.steps > FREE_STEPS)
			op_share_take(runtime->share, OP_POOL_JIT_SEARCHING,
				      found.verdict.steps * STEP_WORK_NS);
	}
	return found;
}

static struct finding find(const struct op_jit_runtime *runtime,
			   const struct op_jit_question *question);

static bool is_any_put_off(const struct op_jit_runtime *runtime)
{
	while (runtime && !runtime->is_put_off)
		runtime = runtime->forker;
	return runtime != NULL;
}

/* What the forker had there at the moment of the fork. Recurses once for each forker. */
static struct finding find_inherited(const struct op_jit_runtime *runtime, uint64_t address)
{
	uint64_t forked_ns = runtime->process->forked_ns;
	const struct op_jit_question question = { address, { forked_ns, forked_ns }, true };
	struct finding found = find(runtime->forker, &question);

	/* A forker that was writing its map already has made this code since, and for itself. */
	if (found.verdict.basis == OP_JIT_LATER &&
	    found.log->history.codes.items[0].when.latest_ns <= forked_ns)
		return (struct finding){ 0 };
	return found;
}

static struct finding find(const struct op_jit_runtime *runtime,
			   const struct op_jit_question *question)
{
	/* The unread lines of a map may overrule those that were read, and the forker's names. */
	if (runtime->looked_ns < question->during.latest_ns ||
	    runtime->files->of[OP_JIT_MAP].log.is_behind)
		return (struct finding){ 0 };

	struct finding own = ask_files(runtime, question->address, question->during);

	if (!question->is_inherited || !runtime->forker || own.verdict.basis == OP_JIT_BEFORE ||
	    own.verdict.basis == OP_JIT_DOUBT)
		return own;

	const struct op_jit_log *dump = &runtime->files->of[OP_JIT_DUMP].log;

	/* What is still unread may name the address: the child's jitdump, or a forker's files. */
	if (dump->is_behind && dump->seen_ns < question->during.latest_ns)
		return (struct finding){ 0 };

	struct finding inherited = find_inherited(runtime, question->address);

	if (inherited.verdict.basis == OP_JIT_NOTHING)
		return is_any_put_off(runtime->forker) ? inherited : own;
	if (own.verdict.basis != OP_JIT_MEANWHILE)
		return inherited;
	if (!inherited.verdict.code ||
	    strcmp(own.verdict.code->name.text, inherited.verdict.code->name.text) != 0)
		own.verdict = (struct op_jit_verdict){ .basis = OP_JIT_DOUBT };
	return own;
}

bool op_jit_runtime_has_names(const struct op_jit_runtime *runtime)
{
	while (runtime && !runtime->size)
		runtime = runtime->forker;
	return runtime != NULL;
}

/* Recurses once for each forker. */
static bool may_search(const struct op_jit_runtime *runtime)
{
	return (!runtime->size || time_left(runtime, OP_POOL_JIT_SEARCHING)) &&
	       (!runtime->forker || may_search(runtime->forker));
}

struct op_jit_answer op_jit_runtime_ask(const struct op_jit_runtime *runtime,
					const struct op_jit_question *question)
{
	if (!may_search(runtime))
		return (struct op_jit_answer){ .is_put_off = true };

	const struct finding found = find(runtime, question);
	const struct op_jit_code *code = found.verdict.code;

	if (found.verdict.basis == OP_JIT_NOTHING)
		return (struct op_jit_answer){ 0 };
	return (struct op_jit_answer){
		.name = code ? &code->name : NULL,
		.is_doubt = !code,
		.is_hindsight =
			code && code->when.latest_ns > question->during.earliest_ns + HINDSIGHT_NS,
		.is_stale =
			code && runtime->is_jvm &&
			found.log == &runtime->files->of[OP_JIT_MAP].log &&
			found.log->written.latest_ns + HINDSIGHT_NS < question->during.latest_ns,
		.is_final = !question->is_inherited &&
			    found.log->complete_ns > question->during.latest_ns,
	};
}
