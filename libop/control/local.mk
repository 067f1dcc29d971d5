libop_a_SOURCES += \
	libop/control/client.c \
	libop/control/client.h \
	libop/control/marks.h \
	libop/control/process.c \
	libop/control/process.h \
	libop/control/protocol.c \
	libop/control/protocol.h
