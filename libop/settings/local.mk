libop_a_SOURCES += \
	libop/settings/check.c \
	libop/settings/daemonrc.c \
	libop/settings/daemonrc.h \
	libop/settings/describe.c \
	libop/settings/describe.h \
	libop/settings/format.c \
	libop/settings/options.c \
	libop/settings/options.h \
	libop/settings/parse.c \
	libop/settings/settings.c \
	libop/settings/settings.h \
	libop/settings/value.c \
	libop/settings/value.h
