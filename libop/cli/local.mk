libop_a_SOURCES += \
	libop/cli/cli.c \
	libop/cli/cli.h
