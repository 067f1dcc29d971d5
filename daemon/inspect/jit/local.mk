libdaemon_a_SOURCES += \
	daemon/inspect/jit/files.c \
	daemon/inspect/jit/files.h \
	daemon/inspect/jit/history.c \
	daemon/inspect/jit/history.h \
	daemon/inspect/jit/jitdump.c \
	daemon/inspect/jit/jitdump.h \
	daemon/inspect/jit/ledger.c \
	daemon/inspect/jit/ledger.h \
	daemon/inspect/jit/log.c \
	daemon/inspect/jit/log.h \
	daemon/inspect/jit/namer.c \
	daemon/inspect/jit/namer.h \
	daemon/inspect/jit/owners.c \
	daemon/inspect/jit/owners.h \
	daemon/inspect/jit/perf_map.c \
	daemon/inspect/jit/perf_map.h \
	daemon/inspect/jit/reason.c \
	daemon/inspect/jit/reason.h \
	daemon/inspect/jit/runtime.c \
	daemon/inspect/jit/runtime.h
