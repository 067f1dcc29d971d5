libop_a_SOURCES += \
	libop/legacy/cpu.c \
	libop/legacy/cpu.h \
	libop/legacy/import.c \
	libop/legacy/import.h \
	libop/legacy/name.c \
	libop/legacy/name.h \
	libop/legacy/samples.c \
	libop/legacy/samples.h \
	libop/legacy/tree.c \
	libop/legacy/tree.h
