libdaemon_a_SOURCES += \
	daemon/inspect/capture/budget.c \
	daemon/inspect/capture/budget.h \
	daemon/inspect/capture/builds.c \
	daemon/inspect/capture/builds.h \
	daemon/inspect/capture/capture.c \
	daemon/inspect/capture/capture.h \
	daemon/inspect/capture/code_cache.c \
	daemon/inspect/capture/code_cache.h \
	daemon/inspect/capture/copier.c \
	daemon/inspect/capture/copier.h \
	daemon/inspect/capture/elf_file.c \
	daemon/inspect/capture/elf_file.h \
	daemon/inspect/capture/handle.c \
	daemon/inspect/capture/handle.h \
	daemon/inspect/capture/held.h \
	daemon/inspect/capture/identities.c \
	daemon/inspect/capture/identities.h \
	daemon/inspect/capture/keeping.c \
	daemon/inspect/capture/locate.c \
	daemon/inspect/capture/locate.h \
	daemon/inspect/capture/member.c \
	daemon/inspect/capture/member.h \
	daemon/inspect/capture/unwinding.c \
	daemon/inspect/capture/vdso.c \
	daemon/inspect/capture/vdso.h \
	daemon/inspect/capture/vdso_i386.c \
	daemon/inspect/capture/vdso_i386.h
