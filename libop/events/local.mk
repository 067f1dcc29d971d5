libop_a_SOURCES += \
	events/aliases.def \
	events/counters.def \
	events/cpus.def \
	events/meanings.def \
	events/names.def \
	events/pentium4.def \
	libop/events/cores.c \
	libop/events/cores.h \
	libop/events/cpu.c \
	libop/events/cpu.h \
	libop/events/encode.c \
	libop/events/encode.h \
	libop/events/event.h \
	libop/events/hybrid.c \
	libop/events/hybrid.h \
	libop/events/pmu.c \
	libop/events/pmu.h \
	libop/events/portable.c \
	libop/events/portable.h \
	libop/events/probe.c \
	libop/events/probe.h \
	libop/events/spec.c \
	libop/events/spec.h
