// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * Where a Linux kernel keeps what we read: the fields of its structures, the values of its
 * enumerations, and its variables. All of it comes from that kernel's own BTF and kallsyms tables.
 * layout_names.c says what each is called there.
 */
#pragma once

#include "libutil/error.h"

#include <stddef.h>
#include <stdint.h>

/* A name that ends in _STRUCT stands for the whole structure, to give its size. */
enum op_linux_field {
	OP_TASK_STACK,
	OP_TASK_FLAGS,
	OP_TASK_MM,
	OP_TASK_ACTIVE_MM,
	OP_TASK_PID,
	OP_TASK_TGID,
	OP_TASK_LEADER,
	OP_TASK_COMM,
	OP_TASK_START_TIME,
	OP_TASK_YIELDS,
	OP_TASK_PREEMPTIONS,
	OP_TASK_FS_BASE,
	OP_TASK_IN_EXEC,
	OP_TASK_CGROUPS,
	OP_HOT_CURRENT_TASK,

	OP_MM_PGD,
	OP_MM_OWNER,
	OP_MM_USERS,
	OP_MM_SERIAL,
	OP_MM_EXE_FILE,
	OP_MM_START_CODE,
	OP_MM_START_BRK,
	OP_MM_BRK,
	OP_MM_START_STACK,
	OP_MM_VDSO,
	OP_MM_VDSO_IMAGE,
	OP_MM_MAPLE_ROOT,
	OP_MM_RB_ROOT,
	OP_VDSO_IMAGE_DATA,
	OP_VDSO_IMAGE_SIZE,

	OP_VMA_STRUCT,
	OP_VMA_START,
	OP_VMA_END,
	OP_VMA_MM,
	OP_VMA_FLAGS,
	OP_VMA_PAGE_OFFSET,
	OP_VMA_FILE,
	OP_VMA_RB_NODE,
	OP_RB_LEFT,
	OP_RB_RIGHT,
	OP_MAPLE_RANGE_PIVOTS,
	OP_MAPLE_RANGE_SLOTS,
	OP_MAPLE_ALLOC_PIVOTS,
	OP_MAPLE_ALLOC_SLOTS,

	OP_FILE_MOUNT,
	OP_FILE_DENTRY,
	OP_FILE_INODE,
	OP_FILE_MAPPING,
	OP_DENTRY_PARENT,
	OP_DENTRY_NAME,
	OP_VFSMOUNT_ROOT,
	OP_MOUNT_VFSMOUNT,
	OP_MOUNT_PARENT,
	OP_MOUNT_POINT,
	OP_INODE_NUMBER,
	OP_INODE_GENERATION,
	OP_INODE_LINKS,
	OP_INODE_SIZE,
	OP_INODE_MTIME_S,
	OP_INODE_MTIME_NS,
	OP_INODE_SUPER,
	OP_SUPER_DEVICE,

	OP_MAPPING_HOST,
	OP_MAPPING_PAGES,
	OP_XA_NODE_SHIFT,
	OP_XA_NODE_SLOTS,
	OP_PAGE_STRUCT,
	OP_PAGE_FLAGS,
	OP_PAGE_MAPPING,
	OP_PAGE_INDEX,
	OP_PAGE_TABLE_MM,

	OP_CSS_SET_UNIFIED,
	OP_CSS_SET_SUBSYSTEMS,
	OP_CSS_CGROUP,
	OP_CGROUP_NODE,
	OP_KERNFS_PARENT,
	OP_KERNFS_NAME,
	OP_KERNFS_ID,

	OP_MODULE_STATE,
	OP_MODULE_LIST,
	OP_MODULE_NAME,
	OP_MODULE_TEXT_START,
	OP_MODULE_TEXT_SIZE,
	OP_MODULE_KALLSYMS,
	OP_MODULE_NR_ORCS,
	OP_MODULE_ORC_IPS,
	OP_MODULE_ORCS,
	OP_MODULE_SYSFS_NODE,
	OP_MODULE_NOTES,
	OP_MODULE_NOTES_STRUCT,
	OP_SYSFS_FILE_STRUCT,
	OP_SYSFS_FILE_SIZE,
	OP_SYSFS_FILE_DATA,
	OP_KALLSYMS_SYMBOLS,
	OP_KALLSYMS_COUNT,
	OP_KALLSYMS_STRINGS,

	OP_ORC_STRUCT,
	OP_ORC_SP_OFFSET,
	OP_ORC_BP_OFFSET,
	OP_ORC_SP_REG,
	OP_ORC_BP_REG,
	OP_ORC_TYPE,
	OP_ORC_END,

	OP_NR_LINUX_FIELDS
};

enum op_linux_constant {
	OP_MAPLE_LEAF,
	OP_MAPLE_RANGE,
	OP_MAPLE_ALLOC_RANGE,
	OP_PAGE_UPTODATE_BIT,
	OP_CPU_CONTROLLER,
	OP_MODULE_UNFORMED,
	OP_NR_LINUX_CONSTANTS
};

enum op_linux_symbol {
	OP_SYMBOL_NOTES_START,
	OP_SYMBOL_NOTES_END,
	OP_SYMBOL_BTF_START,
	OP_SYMBOL_BTF_END,
	OP_SYMBOL_KERNEL_PAGE_TABLE,
	OP_SYMBOL_DIRECT_MAP,
	OP_SYMBOL_PAGE_ARRAY,
	OP_SYMBOL_LAST_MM_SERIAL,
	OP_SYMBOL_PER_CPU_OFFSETS,
	OP_SYMBOL_CURRENT_TASK, /* this and the next are per CPU */
	OP_SYMBOL_HOT,
	OP_SYMBOL_INIT_STACK_START,
	OP_SYMBOL_INIT_STACK_END,
	OP_SYMBOL_MODULES,
	OP_SYMBOL_ORC_IPS_START,
	OP_SYMBOL_ORC_IPS_END,
	OP_SYMBOL_ORCS_START,
	OP_NR_LINUX_SYMBOLS
};

/* A field that the kernel lacks has a @size of 0. */
struct op_field_place {
	uint32_t offset, size;	 /* in bytes; for a bit field, of those that hold it */
	uint8_t first_bit, bits; /* of a bit field; else 0 */
};

struct op_linux_layout {
	struct op_field_place fields[OP_NR_LINUX_FIELDS];
	int64_t constants[OP_NR_LINUX_CONSTANTS]; /* -1 for one that the kernel lacks */
	uint64_t symbols[OP_NR_LINUX_SYMBOLS];	  /* 0 for one that it lacks */
};

/*
 * Fills in the fields and constants of @layout from @btf, whose bytes may be hostile. Fails, in
 * words for the user, if one is missing without which no process can be found. Thread-safe.
 */
op_must_check struct op_error *op_linux_layout_from_btf(const void *btf, size_t size,
							struct op_linux_layout *layout);
