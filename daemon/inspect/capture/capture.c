// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/capture.h"

#include <sys/resource.h>

#include "daemon/inspect/capture/builds.h"
#include "daemon/inspect/capture/held.h"
#include "daemon/unwind/cfi.h"
#include "libutil/text.h"

#define DEFAULT_BUDGET (UINT64_C(512) << 20)
/* Of all the members that have been taken out of archives, which are held in memory. */
#define MAX_MEMBERS_SIZE OP_MAX_COPY_SIZE

static void destroy(struct op_binary *facts)
{
	struct held_binary *binary = (struct held_binary *)facts;

	op_vec_each(member, &binary->members)
		op_binary_release(member->binary);
	op_vec_free(&binary->members);
	op_vec_free(&binary->users);
	op_closep(&binary->handle);
	op_cfi_free(binary->cfi);
	free(binary->code);
	free(binary);
}

/* Accepts NULL. */
static struct op_binary *facts_of(struct held_binary *binary)
{
	return binary ? &binary->facts : NULL;
}

static struct held_binary *share(struct held_binary *binary)
{
	op_binary_share(&binary->facts);
	return binary;
}

/* False when out of memory. */
static bool add_user(struct held_binary *binary, struct op_share *user)
{
	op_vec_each(known, &binary->users)
		if (*known == user)
			return true;
	/* This one may have room for the tables. */
	binary->cfi_was_sought &= binary->cfi_payer != NULL;
	return op_vec_push(&binary->users, user);
}

static const char *explain(enum op_whereabouts whereabouts)
{
	if (whereabouts == OP_FILE_STALLED || whereabouts == OP_FILE_PUT_OFF)
		return "a file system did not answer while recording; "
		       "give --image-path a folder that has the same build";
	if (whereabouts == OP_FILE_MISSING)
		return "the recorder could not open it: it was unreadable, or gone with its "
		       "process; "
		       "give --image-path a folder that has the same build";
	return NULL;
}

/* Consumes the handle. */
static struct held_binary *new_binary(const struct op_mapped_file *file, struct op_located found)
{
	struct op_span path = op_span_of(file->path);
	bool deleted = found.whereabouts != OP_FILE_AT_PATH &&
		       op_span_eat_suffix(&path, OP_DELETED_SUFFIX);
	struct held_binary *binary = calloc(1, sizeof(*binary) + path.size + 1);

	if (!binary || !add_user(binary, file->share)) {
		free(binary);
		op_closep(&found.handle);
		return NULL;
	}
	binary->facts.references = 1;
	binary->facts.destroy = destroy;
	binary->facts.path = memcpy(binary->text, path.at, path.size);
	binary->handle = found.handle;
	binary->is_local = found.is_local;
	binary->facts.was_put_off = found.whereabouts == OP_FILE_PUT_OFF;
	binary->facts.why_unnamed = explain(found.whereabouts);
	if (deleted || found.whereabouts == OP_FILE_DELETED)
		binary->facts.flags = OP_IMAGE_DELETED;
	else if (found.whereabouts == OP_FILE_FOREIGN)
		binary->facts.flags = OP_IMAGE_FOREIGN;
	if (found.handle >= 0) {
		binary->facts.identity = found.identity;
		binary->facts.outline = found.outline;
		binary->facts.is_code = found.is_elf || !binary->facts.flags;
		binary->needs_copy = found.is_elf && binary->facts.flags;
	} else {
		binary->facts.identity =
			(struct op_identity){ .device = file->device, .inode = file->inode };
		binary->facts.is_code = !op_span_eat(&path, "/memfd:");
	}
	return binary;
}

static uint64_t key_of(const struct op_mapped_file *file)
{
	return op_hash(op_hash(op_hash_string(0, file->path), file->device), file->inode);
}

/* While we hold its handle, a file's inode number cannot pass to another. */
static bool is_binary_of(const struct held_binary *binary, const struct op_mapped_file *file)
{
	return file->inode == binary->facts.identity.inode && !op_held_is_overwritten(binary);
}

/*
 * The sources need descriptors too, and each queued copy takes a second one. The last are kept for
 * files that could not be found again.
 */
static size_t max_handles(const struct held_binary *binary)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur / (binary->needs_copy ? 4 : 5);
}

/* Consumes @binary, and gives it back unless out of memory. */
static struct held_binary *remember(struct op_capture *capture, struct held_binary *binary,
				    uint64_t key)
{
	if (!binary || binary->handle < 0)
		return binary;
	binary->key = key;
	if (!op_vec_reserve(&capture->known, capture->known.count + 1) ||
	    !op_map_put(&capture->by_key, key, binary)) {
		op_binary_release(facts_of(binary));
		return NULL;
	}
	capture->known.items[capture->known.count++] = share(binary);

	struct op_share *user = op_held_first_user(binary);
	size_t most = max_handles(binary);

	if (op_share_room(user, OP_POOL_HANDLES, most)) {
		op_share_take(user, OP_POOL_HANDLES, 1);
	} else {
		binary->lacks_share = user->used[OP_POOL_HANDLES];
		op_closep(&binary->handle);
	}
	return binary;
}

struct op_binary *op_capture_file(struct op_capture *capture, const struct op_mapped_file *file)
{
	uint64_t key = key_of(file);
	struct held_binary *known = op_map_get(&capture->by_key, key);

	if (known && is_binary_of(known, file))
		return add_user(known, file->share) ? op_binary_share(&known->facts) : NULL;

	struct op_located found = op_locate(file, &capture->identities);
	struct held_binary *binary = new_binary(file, found);

	if (binary && found.handle >= 0 && found.is_elf && !binary->needs_copy)
		binary->is_build =
			op_is_kept_build(capture->keeping, binary->facts.path, found.handle);
	return facts_of(remember(capture, binary, key));
}

struct op_binary *op_capture_vdso(struct op_capture *capture, const struct op_mapped_file *file,
				  const struct op_binary *program)
{
	enum op_vdso_abi abi = op_vdso_abi_of(program ? &program->outline : NULL, file->start);
	struct held_binary *binary = capture->vdso[abi];

	if (binary)
		return add_user(binary, file->share) ? op_binary_share(&binary->facts) : NULL;
	binary = new_binary(file, op_vdso_locate(abi));
	if (!binary)
		return NULL;
	binary->facts.flags = 0;
	if (binary->handle < 0)
		binary->facts.why_unnamed = "the recorder could not run a program of this vDSO's "
					    "ABI, and trusts no other process's copy of it";
	capture->vdso[abi] = share(binary);
	return &binary->facts;
}

int op_capture_handle(const struct op_binary *facts)
{
	const struct held_binary *binary = (const struct held_binary *)facts;

	return op_held_is_overwritten(binary) ? -1 : binary->handle;
}

/* Consumes the member's handle. NULL when out of memory. */
static struct held_binary *new_member(const struct op_binary *archive, struct op_member *member,
				      struct op_share *user)
{
	op_autofree char *path = op_member_path(archive->path, member);

	if (!path) {
		op_closep(&member->found.handle);
		return NULL;
	}

	struct held_binary *binary =
		new_binary(&(struct op_mapped_file){ .path = path, .share = user }, member->found);

	if (!binary)
		return NULL;
	binary->facts.identity = op_member_identity(&archive->identity, member);
	binary->facts.outline = member->found.outline;
	binary->facts.flags = archive->flags;
	binary->facts.is_code = true;
	if (binary->handle < 0)
		binary->facts.why_unnamed =
			"the recorder had no room to take it out of its archive; "
			"unpack it, and give its folder to --image-path";
	else
		binary->member_size = binary->facts.identity.size;
	return binary;
}

struct op_member_place op_capture_member(struct op_capture *capture, struct op_binary *archive,
					 uint64_t offset)
{
	struct held_binary *held = (struct held_binary *)archive;
	struct op_share *user = op_held_payer(held, OP_POOL_MEMBERS);
	const struct op_member_search search = { offset, op_member_reach(archive->path),
						 op_share_room(user, OP_POOL_MEMBERS,
							       MAX_MEMBERS_SIZE) };

	op_vec_each(known, &held->members) {
		if (!op_outline_has_code_at(&known->binary->outline, offset - known->start))
			continue;
		if (!add_user((struct held_binary *)known->binary,
			      op_held_payer(held, OP_POOL_COPIES)))
			return (struct op_member_place){ .was_put_off = true };
		return (struct op_member_place){ .binary = op_binary_share(known->binary),
						 .start = known->start };
	}
	if (!op_vec_reserve(&held->members, held->members.count + 1))
		return (struct op_member_place){ .was_put_off = true };

	struct op_member member = op_member_locate(user, op_capture_handle(archive), search);

	if (!member.start)
		return (struct op_member_place){ .was_put_off = member.found.whereabouts ==
								OP_FILE_PUT_OFF };

	struct held_binary *binary = remember(capture, new_member(archive, &member, user),
					      op_hash(held->key, member.start));
	const struct op_member_place place = { facts_of(binary), member.start, !binary };

	if (binary) {
		op_share_take(user, OP_POOL_MEMBERS, binary->member_size);
		op_binary_share(place.binary);
		held->members.items[held->members.count++] = place;
	}
	return place;
}

void op_capture_sweep(struct op_capture *capture)
{
	for (size_t i = capture->known.count; i--;) {
		struct held_binary *binary = capture->known.items[i];

		binary->was_sampled |= binary->facts.sampled;
		binary->facts.sampled = false;
		if (binary->facts.references > 1)
			continue;
		if (op_map_get(&capture->by_key, binary->key) == binary)
			op_map_remove(&capture->by_key, binary->key);
		op_share_give_back(op_held_first_user(binary), OP_POOL_HANDLES,
				   binary->handle >= 0);
		op_share_give_back(op_held_first_user(binary), OP_POOL_MEMBERS,
				   binary->member_size);
		if (binary->cfi_payer)
			op_share_give_back(binary->cfi_payer, OP_POOL_UNWIND_TABLES,
					   op_cfi_size(binary->cfi));
		op_vec_swap_remove(&capture->known, i);
		op_binary_release(facts_of(binary));
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(capture->vdso); i++)
		if (capture->vdso[i])
			capture->vdso[i]->facts.sampled = false;
}

struct op_error *op_capture_open(const struct op_session *session, uint64_t max_size,
				 enum op_keeping keeping, const struct op_notifier *notifier,
				 struct op_capture **ret)
{
	op_autofree struct op_capture *capture = calloc(1, sizeof(*capture));

	OP_TRY_ALLOC(capture);
	capture->keeping = keeping;
	capture->notifier = notifier;
	if (session) {
		capture->copier =
			op_copier_new(session, max_size ? max_size / 2 : DEFAULT_BUDGET, notifier);
		OP_TRY_ALLOC(capture->copier);
	}
	*ret = op_steal(capture);
	return NULL;
}

void op_capture_close(struct op_capture *capture)
{
	if (!capture)
		return;
	op_copier_free(capture->copier);
	op_vec_each(binary, &capture->known)
		op_binary_release(facts_of(*binary));
	for (size_t i = 0; i < OP_ARRAY_SIZE(capture->vdso); i++)
		op_binary_release(facts_of(capture->vdso[i]));
	op_vec_free(&capture->known);
	op_map_free(&capture->by_key);
	free(capture);
}
