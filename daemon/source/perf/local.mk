libdaemon_a_SOURCES += \
	daemon/source/perf/cpu.c \
	daemon/source/perf/cpu.h \
	daemon/source/perf/cpus.c \
	daemon/source/perf/cpus.h \
	daemon/source/perf/decode.c \
	daemon/source/perf/decode.h \
	daemon/source/perf/ids.c \
	daemon/source/perf/ids.h \
	daemon/source/perf/kernel.c \
	daemon/source/perf/kernel.h \
	daemon/source/perf/merge.c \
	daemon/source/perf/merge.h \
	daemon/source/perf/perf.c \
	daemon/source/perf/perf.h \
	daemon/source/perf/plan.c \
	daemon/source/perf/plan.h \
	daemon/source/perf/request.h \
	daemon/source/perf/ring.c \
	daemon/source/perf/ring.h \
	daemon/source/perf/sizes.c \
	daemon/source/perf/sizes.h
