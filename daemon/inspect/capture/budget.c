// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/budget.h"

#include "libop/store/binaries.h"
#include "libutil/file.h"

struct claim {
	struct op_share *share;
	uint64_t size;
	bool is_there;
};

static uint64_t key_of(const struct op_identity *identity)
{
	return op_hash_string(0, op_binary_name(identity).text);
}

void op_copy_budget_free(struct op_copy_budget *budget)
{
	op_map_each(entry, &budget->claims)
		free(entry->value);
	op_map_free(&budget->claims);
}

void op_copy_budget_expect(struct op_copy_budget *budget, const struct op_identity *identity)
{
	struct claim *claim = op_map_get(&budget->claims, key_of(identity));

	if (claim)
		claim->is_there = true;
}

void op_copy_budget_count(struct op_copy_budget *budget, const struct op_session *session)
{
	op_cleanup(closedirp) DIR *listing =
		op_folder_list(session->samples, OP_CURRENT_PROFILE "/" OP_BINARIES_FOLDER);
	struct stat status;

	budget->used = 0;
	for (const char *name; listing && (name = op_folder_next(listing));) {
		struct claim *claim = op_map_get(&budget->claims, op_hash_string(0, name));

		if (claim)
			claim->is_there = true;
		else if (strncmp(name, OP_DRAFT_PREFIX, strlen(OP_DRAFT_PREFIX)) != 0 &&
			 !fstatat(dirfd(listing), name, &status, AT_SYMLINK_NOFOLLOW))
			budget->used += status.st_size;
	}
	for (size_t i = budget->claims.entries.count; i--;) {
		const struct op_map_entry entry = budget->claims.entries.items[i];
		struct claim *claim = entry.value;

		if (claim->is_there) {
			budget->used += claim->size;
			claim->is_there = false;
		} else {
			op_share_give_back(claim->share, OP_POOL_COPIES, claim->size);
			free(op_map_remove(&budget->claims, entry.key));
		}
	}
	budget->is_counted = true;
}

bool op_copy_budget_claim(struct op_copy_budget *budget, const struct op_identity *identity,
			  struct op_share *share)
{
	uint64_t key = key_of(identity);

	if (op_map_get(&budget->claims, key))
		return true;

	struct claim *claim = malloc(sizeof(*claim));

	if (!claim || !op_map_put(&budget->claims, key, claim)) {
		free(claim);
		return false;
	}
	*claim = (struct claim){ share, identity->size, false };
	op_share_take(share, OP_POOL_COPIES, claim->size);
	return true;
}
