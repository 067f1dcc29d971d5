// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/unit/fake_process.h"

#include "libutil/file.h"

#define PAGE ((size_t)OP_GUEST_PAGE_SIZE)
#define STACK_SIZE 16384
#define UPPER_HALF (UINT64_C(1) << 40)
#define PF_KTHREAD 0x200000
#define VM_EXEC 4

static uint64_t at(const struct fake_linux *fake, uint64_t object, enum op_linux_field field)
{
	return op_linux_at(&fake->view, object, field);
}

static uint64_t get(const struct fake_linux *fake, uint64_t object, enum op_linux_field field)
{
	return op_linux_get(&fake->view, object, field);
}

static uint64_t name_of(struct fake_linux *fake, struct op_span name)
{
	uint64_t address = fake_alloc(fake, name.size + 1);

	fake_write(fake, address, name.at, name.size);
	return address;
}

static uint64_t new_dentry(struct fake_linux *fake, uint64_t parent, struct op_span name)
{
	uint64_t dentry = fake_object(fake);

	fake_set(fake, dentry, OP_DENTRY_PARENT, parent ?: dentry);
	fake_set(fake, dentry, OP_DENTRY_NAME, name_of(fake, name));
	return dentry;
}

uint64_t fake_open_file(struct fake_linux *fake, const char *path)
{
	uint64_t file = fake_object(fake), inode = fake_object(fake), mapping = fake_object(fake);
	uint64_t mount = 0, dentry = 0;
	struct op_span rest = op_span_of(path), name;

	while (op_next_field(&rest, '/', &name)) {
		if (name.size) {
			dentry = new_dentry(fake, dentry, name);
			continue;
		}

		uint64_t inner = fake_object(fake);

		fake_set(fake, inner, OP_MOUNT_PARENT, mount ?: inner);
		fake_set(fake, inner, OP_MOUNT_POINT, dentry);
		dentry = new_dentry(fake, 0, op_span_of("/"));
		fake_set(fake, at(fake, inner, OP_MOUNT_VFSMOUNT), OP_VFSMOUNT_ROOT, dentry);
		mount = inner;
	}
	fake_set(fake, file, OP_FILE_MOUNT, at(fake, mount, OP_MOUNT_VFSMOUNT));
	fake_set(fake, file, OP_FILE_DENTRY, dentry);
	fake_set(fake, file, OP_FILE_MAPPING, mapping);
	fake_set(fake, mapping, OP_MAPPING_HOST, inode);
	fake_set(fake, inode, OP_INODE_NUMBER, op_hash_string(0, path));
	fake_set(fake, inode, OP_INODE_SUPER, fake_object(fake));
	fake_set(fake, inode, OP_INODE_SIZE, FAKE_VMA_SIZE);
	fake_set(fake, inode, OP_INODE_LINKS, 1);
	return file;
}

static uint64_t new_cgroup(struct fake_linux *fake, const char *path)
{
	struct op_span rest = op_span_of(strcmp(path, "/") ? path : ""), name = rest;
	uint64_t cgroup = fake_object(fake), parent = 0;

	while (op_next_field(&rest, '/', &name) || !parent) {
		uint64_t node = fake_object(fake);

		fake_set(fake, node, OP_KERNFS_PARENT, parent);
		fake_set(fake, node, OP_KERNFS_NAME, name_of(fake, name));
		parent = node;
	}
	fake_set(fake, cgroup, OP_CGROUP_NODE, parent);
	return cgroup;
}

uint64_t fake_cgroups(struct fake_linux *fake, const char *unified, const char *cpu)
{
	uint64_t set = fake_object(fake), state = fake_object(fake);

	fake_set(fake, set, OP_CSS_SET_UNIFIED, new_cgroup(fake, unified));
	fake_set(fake, state, OP_CSS_CGROUP, new_cgroup(fake, cpu));
	fake_write_word(fake,
			at(fake, set, OP_CSS_SET_SUBSYSTEMS) +
				8 * fake->layout.constants[OP_CPU_CONTROLLER],
			state);
	return set;
}

void fake_rename(struct fake_linux *fake, const struct fake_process *process, const char *name)
{
	char comm[16] = "";

	memcpy(comm, name, strnlen(name, sizeof(comm) - 1));
	fake_write(fake, at(fake, process->task, OP_TASK_COMM), comm, sizeof(comm));
}

static void new_task(struct fake_linux *fake, struct fake_process *process, uint64_t leader,
		     uint32_t tid, const char *name)
{
	uint64_t task = process->task = fake_object(fake);

	process->stack = fake_alloc(fake, STACK_SIZE);
	process->fs_base = 0x7f0000000000 + tid * PAGE;
	fake_set(fake, task, OP_TASK_STACK, process->stack);
	fake_set(fake, task, OP_TASK_FS_BASE, process->fs_base);
	fake_set(fake, task, OP_TASK_PID, tid);
	fake_set(fake, task, OP_TASK_TGID, leader ? get(fake, leader, OP_TASK_TGID) : tid);
	fake_set(fake, task, OP_TASK_LEADER, leader ?: task);
	fake_set(fake, task, OP_TASK_START_TIME, fake->used);
	fake_set(fake, task, OP_TASK_MM, process->mm);
	fake_set(fake, task, OP_TASK_ACTIVE_MM, process->mm);
	fake_set(fake, task, OP_TASK_CGROUPS, fake_cgroups(fake, "/", "/"));
	fake_rename(fake, process, name);
}

struct fake_process fake_kernel_thread(struct fake_linux *fake, uint32_t pid, const char *name)
{
	struct fake_process thread = { .root = fake->kernel_root };

	new_task(fake, &thread, 0, pid, name);
	fake_set(fake, thread.task, OP_TASK_FLAGS, PF_KTHREAD);
	return thread;
}

struct fake_process fake_start_thread(struct fake_linux *fake, const struct fake_process *leader,
				      uint32_t tid, const char *name)
{
	struct fake_process thread = *leader;

	new_task(fake, &thread, leader->task, tid, name);
	return thread;
}

static uint64_t tagged(const struct fake_linux *fake, uint64_t node, enum op_linux_constant type)
{
	return node | fake->layout.constants[type] << 3 | 4;
}

void fake_exec(struct fake_linux *fake, struct fake_process *process, const char *path)
{
	uint64_t counter = fake->layout.symbols[OP_SYMBOL_LAST_MM_SERIAL];
	uint64_t serial = op_guest_memory_word(fake->view.memory, counter) + 1;
	uint64_t mm = process->mm, top = fake_object(fake), file = fake_open_file(fake, path);

	for (size_t i = 0; i < 2; i++) {
		process->leaves[i] = fake_object(fake);
		fake_write_word(fake, at(fake, top, OP_MAPLE_ALLOC_PIVOTS) + 8 * i,
				i ? UINT64_MAX : UPPER_HALF - 1);
		fake_write_word(fake, at(fake, top, OP_MAPLE_ALLOC_SLOTS) + 8 * i,
				tagged(fake, process->leaves[i], OP_MAPLE_LEAF));
	}
	fake_set(fake, mm, OP_MM_MAPLE_ROOT, tagged(fake, top, OP_MAPLE_ALLOC_RANGE) | 2);
	fake_set(fake, mm, OP_MM_RB_ROOT, 0);
	fake_write_word(fake, counter, serial);
	fake_set(fake, mm, OP_MM_SERIAL, serial);
	fake_set(fake, mm, OP_MM_USERS, 1);
	fake_set(fake, mm, OP_MM_OWNER, process->task);
	fake_set(fake, mm, OP_MM_PGD, process->table);
	fake_set(fake, mm, OP_MM_EXE_FILE, file);
	fake_set(fake, mm, OP_MM_START_CODE, FAKE_CODE_START);
	fake_set(fake, fake_page_of(fake, process->table), OP_PAGE_TABLE_MM, mm);
	fake_mmap(fake, process, FAKE_CODE_START, file, 0);
	fake_rename(fake, process, op_path_base(path));
}

struct fake_process fake_start_process(struct fake_linux *fake, uint32_t pid, const char *path)
{
	struct fake_process process = { .mm = fake_object(fake),
					.table = fake_alloc(fake, 2 * PAGE) };

	process.root = fake_user_root(fake, process.table);
	fake_write_in(fake, process.root, FAKE_CODE_START, "", 1);
	new_task(fake, &process, 0, pid, "");
	fake_exec(fake, &process, path);
	return process;
}

/* The tree is far from balanced, which a search does not mind. */
static void add_to_rb_tree(struct fake_linux *fake, uint64_t mm, uint64_t vma, uint64_t start)
{
	uint64_t link = at(fake, mm, OP_MM_RB_ROOT);

	for (uint64_t node; (node = op_guest_memory_word(fake->view.memory, link));) {
		uint64_t other = node - at(fake, 0, OP_VMA_RB_NODE);

		link = at(fake, node,
			  start < get(fake, other, OP_VMA_START) ? OP_RB_LEFT : OP_RB_RIGHT);
	}
	fake_write_word(fake, link, at(fake, vma, OP_VMA_RB_NODE));
}

uint64_t fake_mmap(struct fake_linux *fake, const struct fake_process *process, uint64_t start,
		   uint64_t file, uint64_t offset)
{
	uint64_t vma = fake_object(fake), leaf = process->leaves[start >= UPPER_HALF];
	uint64_t pivots = at(fake, leaf, OP_MAPLE_RANGE_PIVOTS), used = 0;

	fake_set(fake, vma, OP_VMA_START, start);
	fake_set(fake, vma, OP_VMA_END, start + FAKE_VMA_SIZE);
	fake_set(fake, vma, OP_VMA_MM, process->mm);
	fake_set(fake, vma, OP_VMA_FLAGS, VM_EXEC);
	fake_set(fake, vma, OP_VMA_FILE, file);
	fake_set(fake, vma, OP_VMA_PAGE_OFFSET, offset / PAGE);

	/* The gap before it has a slot too. */
	while (op_guest_memory_word(fake->view.memory, pivots + used))
		used += 8;
	fake_write_word(fake, pivots + used, start - 1);
	fake_write_word(fake, pivots + used + 8, start + FAKE_VMA_SIZE - 1);
	fake_write_word(fake, at(fake, leaf, OP_MAPLE_RANGE_SLOTS) + used + 8, vma);
	add_to_rb_tree(fake, process->mm, vma, start);
	return vma;
}

void fake_switch_to(struct fake_linux *fake, uint32_t cpu, const struct fake_process *process)
{
	uint64_t before =
		op_linux_per_cpu(&fake->view, cpu, OP_SYMBOL_CURRENT_TASK, OP_HOT_CURRENT_TASK);

	if (before)
		fake_set(fake, before, OP_TASK_YIELDS, get(fake, before, OP_TASK_YIELDS) + 1);
	if (!process->mm)
		fake_set(fake, process->task, OP_TASK_ACTIVE_MM,
			 get(fake, before, OP_TASK_ACTIVE_MM));
	fake_set_per_cpu(fake, cpu, OP_SYMBOL_CURRENT_TASK, process->task);
}

struct op_vcpu_registers fake_registers(const struct fake_process *process, uint64_t ip)
{
	bool in_kernel = ip >> 63;

	return (struct op_vcpu_registers){
		.mode = in_kernel ? OP_MODE_KERNEL : OP_MODE_USER,
		.ip = ip,
		.sp = in_kernel ? process->stack + STACK_SIZE - 512 : 0x7ffff0000000,
		.fs_base = process->fs_base,
		.is_64_bit = true,
		.page_root = process->root,
	};
}
