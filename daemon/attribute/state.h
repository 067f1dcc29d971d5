// SPDX-License-Identifier: GPL-3.0-or-later
/* What the files of the attributor share. Functions that return bool give false when out of memory.
 */
#pragma once

#include "daemon/attribute/cgroups.h"
#include "daemon/attribute/idle.h"
#include "daemon/attribute/kernels.h"
#include "daemon/attribute/serves.h"
#include "daemon/attribute/trail.h"
#include "daemon/attribute/user.h"

struct op_known_event {
	const struct op_event *event;
	uint32_t position;
};

/* What is yet to be added to a sample of the slice. Zeroed, it is nothing. */
struct op_debt {
	uint32_t sample;
	uint64_t count, weight;
};

struct op_attributor {
	const struct op_settings *settings;
	struct op_output output;
	uint64_t latest_ns; /* of any record */

	struct op_domains domains;
	struct op_kernels kernels;
	struct op_idle idle;
	struct op_tasks tasks;
	struct op_backlog execs; /* kernel samples of processes whose program is yet to be mapped */
	struct op_switches switches;
	struct op_cgroups cgroups;
	struct op_model_users model_users;
	struct op_user user;
	struct op_trail_cache *trails;
	struct op_debt debt;
	OP_VEC(struct op_known_event) events; /* of this slice */

	op_runners runners; /* of the sample in hand */
};

/* A sample on its way into the slice. */
struct op_placing {
	const struct op_raw_sample *raw;
	uint64_t time_ns;
	uint64_t earliest_ns; /* when it may have been taken */
	struct op_known_domain *domain;
	enum op_mode mode;
	const struct op_runner *runners; /* whose it may be; none in a guest */
	size_t nr_runners;
};

/* Where a user address lies. */
struct op_user_place {
	struct op_region *region;	  /* NULL if it lies nowhere, or in doubt */
	const struct op_mapping *mapping; /* of @runner */
	const struct op_runner *runner;
	bool is_ambiguous;
};

/* Counts @sample as taken, and as stored or discarded. */
op_must_check bool op_attribute_sample(struct op_attributor *attributor,
				       const struct op_raw_sample *sample, uint64_t time_ns);
/* The same for those that wait in the backlog of @guest. */
op_must_check bool op_attribute_backlog(struct op_attributor *attributor,
					struct op_known_domain *guest);
/* The same for those that wait for the program of @pid, or of any process if it is OP_NONE. */
op_must_check bool op_attribute_execs(struct op_attributor *attributor, uint32_t pid);
op_must_check bool op_attribute_tally(struct op_attributor *attributor,
				      const struct op_raw_tally *tally);

op_must_check bool op_attribute_user_address(struct op_attributor *attributor,
					     const struct op_placing *sample, uint64_t address,
					     struct op_user_place *ret);
/* Counts @sample in the slice under its stack and the rest of @key, to whose flags it adds. */
op_must_check bool op_attribute_stack(struct op_attributor *attributor,
				      const struct op_placing *sample, struct op_sample_key *key);
/* The latest sample is counted only with the next one, or by this. */
void op_attribute_pay_debt(struct op_attributor *attributor);
