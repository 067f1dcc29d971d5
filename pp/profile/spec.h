// SPDX-License-Identifier: GPL-3.0-or-later
/* Profile specifications: the words that say which samples a tool is to read. */
#pragma once

#include "libop/store/reader.h"
#include "pp/profile/keys.h"
#include "pp/profile/words.h"

enum op_tag {
	OP_TAG_ARCHIVE,
	OP_TAG_SESSION,
	OP_TAG_SESSION_EXCLUDE,
	OP_TAG_IMAGE,
	OP_TAG_LIB_IMAGE,
	OP_TAG_IMAGE_EXCLUDE,
	OP_TAG_BARE, /* a name with no tag */
	OP_TAG_EVENT,
	OP_TAG_COUNT,
	OP_TAG_UNIT_MASK,
	OP_TAG_CPU,
	OP_TAG_TGID,
	OP_TAG_TID,
	OP_TAG_DOMAIN,
	OP_TAG_CGROUP,
	OP_TAG_TIME,
	OP_TAG_PROCESS,
	OP_TAG_PID,
	OP_TAG_THREAD,
	OP_TAG_MODE,
	OP_TAG_FUNCTION,
	OP_TAG_REASON,
	OP_TAG_BEHIND,
	OP_TAG_STATE,
	OP_TAG_PCPU,
	OP_TAG_ACTIVITY,
	OP_NR_TAGS
};

/* A zeroed one selects all of the current profile. */
struct op_spec {
	struct op_words values[OP_NR_TAGS]; /* numbers among them are known to be valid */
	OP_VEC(struct op_time_range) times; /* sorted, and apart; none means all time */
	struct op_arena arena;
};

/* What a command line asks for. */
struct op_specs {
	struct op_spec current;
	struct op_spec baseline; /* the old side, if @diff */
	bool diff;
};

/* Fills the zeroed @specs, which must be freed even on failure. Touches no file. */
op_must_check struct op_error *op_specs_parse(struct op_specs *specs, const char *const *words,
					      size_t count, uint64_t now_ns);
void op_specs_free(struct op_specs *specs);

const char *op_tag_word(enum op_tag tag); /* "" for OP_TAG_BARE */
/* The tag that has the name of @key. */
enum op_tag op_tag_of(enum op_by key);

/*
 * The keys by whose values @spec selects. The tags for images, domains, CPUs, tids and cgroups have
 * rules of their own, and are not among them.
 */
uint32_t op_spec_keys(const struct op_spec *spec);
/* Whether it selects by pid or by a thread's name. */
bool op_spec_selects_threads(const struct op_spec *spec);

/* Whether @tag was left out, is "all", or lists @number. */
bool op_spec_allows_number(const struct op_spec *spec, enum op_tag tag, uint64_t number);
/* In either case, or by perf's word for it. */
bool op_event_is_called(const char *name, const char *word);
bool op_spec_allows_event(const struct op_spec *spec, const struct op_event *event);
bool op_spec_allows_domain(const struct op_spec *spec, const struct op_domain *domain);
