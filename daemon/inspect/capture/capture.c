// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/inspect/capture/capture.h"

#include <sys/resource.h>

#include "daemon/inspect/capture/builds.h"
#include "daemon/inspect/capture/code_cache.h"
#include "daemon/inspect/capture/copier.h"
#include "daemon/inspect/capture/handle.h"
#include "daemon/inspect/capture/member.h"
#include "daemon/inspect/capture/vdso.h"
#include "daemon/unwind/cfi.h"
#include "libop/store/binaries.h"
#include "libutil/map.h"
#include "libutil/text.h"

#define DEFAULT_BUDGET (UINT64_C(512) << 20)
/* Unwind tables in memory: of one binary, and of all. */
#define MAX_CFI_SIZE (UINT64_C(64) << 20)
#define MAX_CFI_TOTAL (UINT64_C(256) << 20)
/* Of all the members that have been taken out of archives, which are held in memory. */
#define MAX_MEMBERS_SIZE OP_MAX_COPY_SIZE

/* A binary, with what it takes to copy it and to unwind through it. */
struct held_binary {
	struct op_binary facts;
	uint64_t key;
	int handle; /* -1 if it was not found, or too many are held */
	bool is_local;
	bool was_sampled;
	bool needs_copy;
	bool is_build; /* it is in reach for now, and is copied if there is room */
	OP_VEC(struct op_member_place) members; /* those found in it so far; each is referenced */
	uint64_t member_size;			/* of its memfd, if it is a member itself */
	bool cfi_was_sought;
	struct op_cfi *cfi;
	struct op_code_cache *code;
	/* Those who have mapped it. The first pays for its handle, and for a member's memory. */
	OP_VEC(struct op_share *) users;
	struct op_share *cfi_payer; /* NULL unless its tables were sought with room enough */
	bool lacks_share;	    /* of the handles */
	char text[];
};

struct op_capture {
	struct op_copier *copier;	    /* NULL without a session */
	OP_VEC(struct held_binary *) known; /* each was found, and is referenced from here */
	struct op_map by_key;		    /* the newest of them for each key */
	struct held_binary *vdso[OP_NR_VDSO_ABIS];
	enum op_keeping keeping;
	const struct op_notifier *notifier;
	struct op_backoff backoff, member_backoff;
	struct op_identities identities;
};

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

static struct op_share *first_user(const struct held_binary *binary)
{
	return binary->users.items[0];
}

/* The user who holds the least of @pool, so that no one loses a binary by another's excess. */
static struct op_share *find_payer(const struct held_binary *binary, enum op_resource pool)
{
	struct op_share *payer = first_user(binary);

	op_vec_each(user, &binary->users)
		if ((*user)->used[pool] < payer->used[pool])
			payer = *user;
	return payer;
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

static bool is_overwritten(const struct held_binary *binary)
{
	struct statx status;

	return !op_handle_status(binary->handle, &status) ||
	       status.stx_size != binary->facts.identity.size ||
	       (binary->facts.identity.mtime_ns &&
		op_statx_ns(status.stx_mtime) != binary->facts.identity.mtime_ns);
}

/* While we hold its handle, a file's inode number cannot pass to another. */
static bool is_binary_of(const struct held_binary *binary, const struct op_mapped_file *file)
{
	return file->inode == binary->facts.identity.inode && !is_overwritten(binary);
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

	struct op_share *user = first_user(binary);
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

	struct op_located found = op_locate(file, &capture->identities, &capture->backoff);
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

	return is_overwritten(binary) ? -1 : binary->handle;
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
	struct op_share *user = find_payer(held, OP_POOL_MEMBERS);
	const struct op_member_search search = { offset, op_member_reach(archive->path),
						 op_share_room(user, OP_POOL_MEMBERS,
							       MAX_MEMBERS_SIZE) };

	op_vec_each(known, &held->members) {
		if (!op_outline_has_code_at(&known->binary->outline, offset - known->start))
			continue;
		if (!add_user((struct held_binary *)known->binary,
			      find_payer(held, OP_POOL_COPIES)))
			return (struct op_member_place){ .was_put_off = true };
		return (struct op_member_place){ .binary = op_binary_share(known->binary),
						 .start = known->start };
	}
	if (!op_vec_reserve(&held->members, held->members.count + 1))
		return (struct op_member_place){ .was_put_off = true };

	struct op_member member = op_member_locate(user, &capture->member_backoff,
						   op_capture_handle(archive), search);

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

struct cfi_job {
	int handle;
	uint64_t limit;
	struct op_cfi *cfi;
};

static struct op_cfi *load_cfi(int handle, uint64_t limit)
{
	op_autoclose int fd = op_handle_open(handle);

	return fd < 0 ? NULL : op_cfi_load(fd, limit);
}

static void run_cfi_job(void *arg)
{
	struct cfi_job *job = arg;

	job->cfi = load_cfi(job->handle, job->limit);
}

static void discard_cfi_job(void *arg)
{
	struct cfi_job *job = arg;

	op_closep(&job->handle);
	op_cfi_free(job->cfi);
	free(job);
}

static struct op_cfi *load_cfi_from_server(struct op_capture *capture, int handle, uint64_t limit)
{
	static const struct op_timed_call call = { run_cfi_job, discard_cfi_job, OP_NS_PER_S };
	struct cfi_job *job = calloc(1, sizeof(*job));

	if (!job)
		return NULL;
	job->handle = op_handle_copy(handle);
	job->limit = limit;
	if (!op_timed_call_run(&call, job, &capture->backoff))
		return NULL;

	struct op_cfi *cfi = op_steal(job->cfi);

	discard_cfi_job(job);
	return cfi;
}

struct op_cfi *op_capture_cfi(struct op_capture *capture, struct op_binary *facts)
{
	struct held_binary *binary = (struct held_binary *)facts;

	if (binary->cfi_was_sought)
		return binary->cfi;
	binary->cfi_was_sought = true;
	if (is_overwritten(binary))
		return NULL;

	struct op_share *payer = find_payer(binary, OP_POOL_UNWIND_TABLES);
	uint64_t room = op_share_room(payer, OP_POOL_UNWIND_TABLES, MAX_CFI_TOTAL);
	uint64_t limit = OP_MIN(MAX_CFI_SIZE, room);

	binary->cfi = binary->is_local ? load_cfi(binary->handle, limit)
				       : load_cfi_from_server(capture, binary->handle, limit);
	if (binary->cfi || limit == MAX_CFI_SIZE) {
		binary->cfi_payer = payer;
		op_share_take(payer, OP_POOL_UNWIND_TABLES, op_cfi_size(binary->cfi));
	} else if (binary->facts.identity.size > room &&
		   payer->used[OP_POOL_UNWIND_TABLES] > room) {
		op_share_exceed(payer, OP_POOL_UNWIND_TABLES);
	}
	return binary->cfi;
}

bool op_capture_code(struct op_binary *facts, uint64_t offset, uint8_t ret[OP_X86_LONGEST_CALL])
{
	struct held_binary *binary = (struct held_binary *)facts;

	return binary->is_local && binary->handle >= 0 &&
	       op_code_cache_read(&binary->code, binary->handle, offset, ret);
}

/* An upgrade deletes a file, or renames it away. */
static bool has_left_its_path(const struct held_binary *binary)
{
	char path[PATH_MAX];

	return op_handle_path(binary->handle, path) && strcmp(path, binary->facts.path) != 0;
}

static struct op_error *order_copy(struct op_capture *capture, const struct held_binary *binary)
{
	const struct op_copy_order order = {
		binary->facts.path, binary->facts.identity,   binary->handle,
		binary->is_local,   binary->member_size != 0, find_payer(binary, OP_POOL_COPIES)
	};

	if (binary->lacks_share)
		return op_error_new(OP_ERR_DENIED, "%s",
				    op_share_excess(first_user(binary), OP_POOL_HANDLES).text);
	if (binary->handle < 0)
		return op_error_new(OP_ERR_LIMIT, "too many files were open; raise `ulimit -n'");
	/* The copier cannot tell this from a file that it has had to fetch. */
	if (!binary->is_local && is_overwritten(binary))
		return op_error_new(OP_ERR_NOT_FOUND, "it has been overwritten");
	return op_copier_add(capture->copier, &order);
}

/* It may be one of thousands, so the slice gets one note for all, and its image the reason. */
static bool explain_excess(const struct held_binary *binary, struct op_slice *slice,
			   uint32_t domain)
{
	const enum op_resource pool = binary->lacks_share ? OP_POOL_HANDLES : OP_POOL_COPIES;
	struct op_share *user = binary->lacks_share ? first_user(binary) : find_payer(binary, pool);
	const struct op_image image = { .kind = OP_IMAGE_FILE,
					.flags = binary->facts.flags,
					.domain = domain,
					.path = binary->facts.path,
					.identity = binary->facts.identity };
	uint32_t id = op_slice_find_image(slice, &image);

	op_share_exceed(user, pool);
	return id == OP_NONE || op_slice_explain(slice, id, op_share_excess(user, pool).text);
}

static struct op_error *settle_binary(struct op_capture *capture, struct held_binary *binary,
				      struct op_slice *slice, uint32_t domain)
{
	if (!binary || !(binary->facts.sampled || binary->was_sampled))
		return NULL;
	if (binary->needs_copy ? !binary->facts.sampled : !has_left_its_path(binary))
		return NULL;
	binary->needs_copy = true;

	op_autoerror struct op_error *err = order_copy(capture, binary);

	if (err && err->code == OP_ERR_DENIED) {
		OP_TRY_ALLOC(explain_excess(binary, slice, domain));
	} else if (err) {
		/* Users choose these paths too, so only a slice with room to spare repeats them. */
		const char *name = slice->text_size < OP_SLICE_TEXT_ROOM / 2 ? binary->facts.path
									     : "some binaries";

		err = op_error_wrap(err, OP_NO_COPY_NOTE "%s was kept", name);
		OP_TRY_ALLOC(op_slice_note(slice, OP_NOTE_WARNING, err->message, 0));
	}
	return NULL;
}

/* The file is still there, so a failure is for the user to hear once, and not for every report. */
static void keep_build(struct op_capture *capture, struct held_binary *binary)
{
	if (!binary || !binary->is_build || binary->needs_copy || !binary->facts.sampled)
		return;

	struct op_error *err = order_copy(capture, binary);

	binary->is_build = !err;
	if (err)
		op_warn(capture->notifier,
			op_error_wrap(err,
				      OP_NO_COPY_NOTE
				      "%s was kept, so a rebuild will lose its names",
				      binary->facts.path));
}

struct op_error *op_capture_settle(struct op_capture *capture, struct op_slice *slice)
{
	uint32_t domain = OP_NONE;

	if (!capture->copier)
		return NULL;
	op_vec_each(entry, &slice->domains)
		if (entry->local)
			domain = entry - slice->domains.items;
	op_copier_poll(capture->copier);
	for (size_t i = 0; i < OP_ARRAY_SIZE(capture->vdso); i++)
		OP_TRY(settle_binary(capture, capture->vdso[i], slice, domain));
	op_vec_each(binary, &capture->known)
		OP_TRY(settle_binary(capture, *binary, slice, domain));
	/* Last, since those above cannot do without the room. */
	op_vec_each(binary, &capture->known)
		keep_build(capture, *binary);
	return NULL;
}

bool op_capture_is_copying(struct op_capture *capture)
{
	return capture->copier && op_copier_poll(capture->copier);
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
		op_share_give_back(first_user(binary), OP_POOL_HANDLES, binary->handle >= 0);
		op_share_give_back(first_user(binary), OP_POOL_MEMBERS, binary->member_size);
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
