libdaemon_a_SOURCES += \
	daemon/perf/cpu.c \
	daemon/perf/cpu.h \
	daemon/perf/cpus.c \
	daemon/perf/cpus.h \
	daemon/perf/decode.c \
	daemon/perf/decode.h \
	daemon/perf/ids.c \
	daemon/perf/ids.h \
	daemon/perf/kernel.c \
	daemon/perf/kernel.h \
	daemon/perf/merge.c \
	daemon/perf/merge.h \
	daemon/perf/perf.c \
	daemon/perf/perf.h \
	daemon/perf/plan.c \
	daemon/perf/plan.h \
	daemon/perf/ring.c \
	daemon/perf/ring.h \
	daemon/perf/sizes.c \
	daemon/perf/sizes.h
