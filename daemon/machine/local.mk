libdaemon_a_SOURCES += \
	daemon/machine/backlog.c \
	daemon/machine/backlog.h \
	daemon/machine/binary.h \
	daemon/machine/cgroups.c \
	daemon/machine/cgroups.h \
	daemon/machine/idle.c \
	daemon/machine/idle.h \
	daemon/machine/inspector.h \
	daemon/machine/kernel_code.c \
	daemon/machine/kernel_code.h \
	daemon/machine/loader.c \
	daemon/machine/loader.h \
	daemon/machine/machine.c \
	daemon/machine/machine.h \
	daemon/machine/machines.c \
	daemon/machine/machines.h \
	daemon/machine/memo.h \
	daemon/machine/modules.c \
	daemon/machine/modules.h \
	daemon/machine/space.c \
	daemon/machine/space.h \
	daemon/machine/switches.c \
	daemon/machine/switches.h \
	daemon/machine/tasks.c \
	daemon/machine/tasks.h \
	daemon/machine/threads.c \
	daemon/machine/threads.h
