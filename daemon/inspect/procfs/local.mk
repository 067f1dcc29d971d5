libdaemon_a_SOURCES += \
	daemon/inspect/procfs/bpf.c \
	daemon/inspect/procfs/bpf.h \
	daemon/inspect/procfs/cgroup_tree.c \
	daemon/inspect/procfs/cgroup_tree.h \
	daemon/inspect/procfs/module_list.c \
	daemon/inspect/procfs/module_list.h \
	daemon/inspect/procfs/originals.c \
	daemon/inspect/procfs/originals.h \
	daemon/inspect/procfs/proc.c \
	daemon/inspect/procfs/proc.h \
	daemon/inspect/procfs/procfs.c \
	daemon/inspect/procfs/procfs.h \
	daemon/inspect/procfs/scan.c \
	daemon/inspect/procfs/scan.h \
	daemon/inspect/procfs/serves.c \
	daemon/inspect/procfs/serves.h \
	daemon/inspect/procfs/text_copies.c \
	daemon/inspect/procfs/text_copies.h \
	daemon/inspect/procfs/users.c \
	daemon/inspect/procfs/users.h
