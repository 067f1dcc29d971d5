libop_a_SOURCES += \
	libop/settings/check.c \
	libop/settings/settings.c \
	libop/settings/settings.h \
	libop/settings/value.c \
	libop/settings/value.h
