// SPDX-License-Identifier: GPL-3.0-or-later
#include "pp/profile/keys.h"

#include <fnmatch.h>

#include "libutil/file.h"
#include "pp/profile/labels.h"
#include "pp/profile/words.h"

#define RECORD_AGAIN "record again with this release's operf or opcontrol"
#define RECORD_WAITS "record with --wait"
#define TRACE_WAITS "record in dom0 with --xen-trace or --xen-trace=waits"

static const struct op_keyword words[OP_NR_KEYS + 1] = {
	[OP_BY_DOMAIN] = { "domain", OP_BY_DOMAIN },
	[OP_BY_PROCESS] = { "process", OP_BY_PROCESS },
	[OP_BY_PID] = { "pid", OP_BY_PID },
	[OP_BY_THREAD] = { "thread", OP_BY_THREAD },
	[OP_BY_TID] = { "tid", OP_BY_TID },
	[OP_BY_CPU] = { "cpu", OP_BY_CPU },
	[OP_BY_CGROUP] = { "cgroup", OP_BY_CGROUP },
	[OP_BY_MODE] = { "mode", OP_BY_MODE },
	[OP_BY_IMAGE] = { "image", OP_BY_IMAGE },
	[OP_BY_FUNCTION] = { "function", OP_BY_FUNCTION },
	[OP_BY_REASON] = { OP_LABEL_REASON, OP_BY_REASON },
	[OP_BY_BEHIND] = { OP_LABEL_BEHIND, OP_BY_BEHIND },
	[OP_BY_STATE] = { OP_LABEL_STATE, OP_BY_STATE },
	[OP_BY_PCPU] = { OP_LABEL_PCPU, OP_BY_PCPU },
	[OP_BY_ACTIVITY] = { OP_LABEL_ACTIVITY, OP_BY_ACTIVITY },
};

const char *op_key_word(enum op_by key)
{
	return words[key].word;
}

struct op_error *op_keys_add(struct op_keys *keys, const char *list)
{
	op_cleanup(op_arena_free) struct op_arena arena = { 0 };
	op_autovec struct op_words given = { 0 };

	OP_TRY(op_words_split(&given, &arena, list));
	if (!given.count)
		return op_error_new(OP_ERR_USAGE,
				    "no key is given; name some, as in process,thread");
	op_vec_each(word, &given) {
		uint32_t key = 0;

		OP_TRY(op_keyword_find(words, "key", *word, &key));
		if (keys->set & op_key_bit(key))
			return op_error_new(OP_ERR_USAGE, "the key %s is given twice",
					    op_key_word(key));
		keys->set |= op_key_bit(key);
		keys->list[keys->count++] = key;
	}
	return NULL;
}

static const struct op_image *sampled_image(const struct op_slice *slice,
					    const struct op_sample_key *sample)
{
	uint32_t frame = slice->stacks.items[sample->stack].frame;

	return &slice->images.items[slice->frames.items[frame].image];
}

/*
 * Without --separate=lib, OProfile filed each library as an application of its own. Only a library
 * or kernel that is filed under another file proves that a tree's applications are programs.
 */
static bool proves_separation(const struct op_slice *slice, const struct op_sample_key *sample)
{
	const struct op_image *image = sampled_image(slice, sample);

	return !(sample->flags & OP_SAMPLE_ARC) && sample->application != OP_NONE &&
	       image != &slice->images.items[sample->application] && image->kind != OP_IMAGE_ANON &&
	       image->kind != OP_IMAGE_VDSO;
}

static bool proves_recorded(const struct op_slice *slice, const struct op_sample_key *sample,
			    enum op_by key)
{
	bool is_old = sample->source == OP_SOURCE_OPROFILE;

	if (key == OP_BY_DOMAIN)
		return !is_old;
	if (key == OP_BY_PROCESS)
		return !is_old || proves_separation(slice, sample);
	return op_key_text(slice, sample, key) != NULL;
}

static bool is_recorded(const struct op_slice *slice, enum op_by key)
{
	switch (key) {
	case OP_BY_PID:
		return slice->setup.has_threads || slice->setup.separate & OP_SEPARATE_THREAD;
	case OP_BY_THREAD:
		return slice->setup.has_threads;
	case OP_BY_TID:
		return slice->setup.separate & OP_SEPARATE_THREAD;
	case OP_BY_CPU:
		return slice->setup.separate & OP_SEPARATE_CPU;
	case OP_BY_MODE:
	case OP_BY_IMAGE:
	case OP_BY_FUNCTION:
		return true;
	default:
		op_vec_each(sample, &slice->samples)
			if (proves_recorded(slice, &sample->key, key))
				return true;
		/* Xen may account time to a domain of which there is no sample. */
		return key == OP_BY_DOMAIN && !slice->samples.count;
	}
}

uint32_t op_keys_recorded(const struct op_slice *slice, uint32_t asked)
{
	uint32_t recorded = 0;

	for (enum op_by key = 0; key < OP_NR_KEYS; key++)
		if (asked & op_key_bit(key) && is_recorded(slice, key))
			recorded |= op_key_bit(key);
	return recorded;
}

const char *op_key_remedy(enum op_by key)
{
	static const char *const remedies[OP_NR_KEYS] = {
		[OP_BY_DOMAIN] = "OProfile's sample trees show guests only as images, so group by "
				 "image, or " RECORD_AGAIN,
		[OP_BY_PROCESS] = "OProfile kept it only with --separate=lib, so group by image, "
				  "or " RECORD_AGAIN,
		[OP_BY_PID] =
			"earlier releases kept it only with --separate=thread, so " RECORD_AGAIN,
		[OP_BY_THREAD] = "earlier releases kept no names of threads, so " RECORD_AGAIN,
		[OP_BY_TID] = "record with operf --separate-thread or opcontrol --separate=thread",
		[OP_BY_CPU] = "record with operf --separate-cpu or opcontrol --separate=cpu",
		[OP_BY_CGROUP] =
			"operf and opcontrol keep it for the processes of the machine that "
			"they run on, if that has cgroups, and for those of a Linux guest with BTF",
		[OP_BY_REASON] = "record in dom0 with --xen-trace or --xen-trace=exits",
		[OP_BY_BEHIND] = TRACE_WAITS,
		[OP_BY_STATE] = RECORD_WAITS,
		[OP_BY_PCPU] = TRACE_WAITS,
		[OP_BY_ACTIVITY] = RECORD_WAITS,
	};

	return remedies[key];
}

struct op_error *op_key_not_recorded(enum op_by key)
{
	return op_error_new(OP_ERR_NOT_FOUND, "\"%s\" is not recorded in this profile; %s",
			    op_key_word(key), op_key_remedy(key));
}

static const char *text_if_any(const struct op_slice *slice, uint32_t id)
{
	const char *text = op_slice_text(slice, id);

	return *text ? text : NULL;
}

static const char *process_of(const struct op_slice *slice, const struct op_sample_key *sample)
{
	const struct op_image *program =
		sample->application == OP_NONE ? NULL : &slice->images.items[sample->application];

	/* An old tree may have the kernel in the place of a program. */
	if (program && program->kind == OP_IMAGE_FILE && *program->path)
		return program->path;
	return text_if_any(slice, sample->comm);
}

/* Xenoprof filed Xen and whole guests, their programs too, as if they were kernel modules. */
static bool is_old_xen_bucket(const struct op_slice *slice, const struct op_sample_key *sample)
{
	static const char *const names[] = { "xen", "xen-syms*", "xen-unknown", "domain[0-9]*",
					     "p*[0-9]-syms" };

	if (sample->source != OP_SOURCE_OPROFILE)
		return false;
	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		if (!fnmatch(names[i], op_path_base(sampled_image(slice, sample)->path), 0))
			return true;
	return false;
}

const char *op_key_text(const struct op_slice *slice, const struct op_sample_key *sample,
			enum op_by key)
{
	switch (key) {
	case OP_BY_PROCESS:
		return process_of(slice, sample);
	case OP_BY_THREAD:
		return text_if_any(slice, sample->thread);
	case OP_BY_CGROUP:
		return text_if_any(slice, sample->cgroup);
	case OP_BY_MODE:
		if (sample->mode == OP_MODE_UNKNOWN || is_old_xen_bucket(slice, sample))
			return NULL;
		return op_mode_word(sample->mode);
	default:
		return op_slice_label_value(slice, sample->labels, op_key_word(key));
	}
}

uint32_t op_key_number(const struct op_sample_key *sample, enum op_by key)
{
	if (key == OP_BY_CPU)
		return sample->cpu;

	uint32_t id = key == OP_BY_PID ? sample->tgid : sample->tid;

	/* Task 0 is the kernel's idle task. For user code, the recorder did not know the task. */
	return !id && sample->mode == OP_MODE_USER ? OP_NONE : id;
}

const char *op_process_name(const char *process)
{
	return *process == '/' && *op_path_base(process) ? op_path_base(process) : process;
}
