libdaemon_a_SOURCES += \
	daemon/capture/capture.c \
	daemon/capture/capture.h \
	daemon/capture/copier.c \
	daemon/capture/copier.h \
	daemon/capture/errand.c \
	daemon/capture/errand.h \
	daemon/capture/handle.c \
	daemon/capture/handle.h \
	daemon/capture/jit.c \
	daemon/capture/jit.h \
	daemon/capture/jit_names.c \
	daemon/capture/jit_names.h \
	daemon/capture/locate.c \
	daemon/capture/locate.h \
	daemon/capture/vdso.c \
	daemon/capture/vdso.h
