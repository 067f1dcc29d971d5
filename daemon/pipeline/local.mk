libdaemon_a_SOURCES += \
	daemon/pipeline/choose.c \
	daemon/pipeline/choose.h \
	daemon/pipeline/plan.c \
	daemon/pipeline/plan.h \
	daemon/pipeline/recorder.c \
	daemon/pipeline/recorder.h \
	daemon/pipeline/scribe.c \
	daemon/pipeline/scribe.h \
	daemon/pipeline/slicer.c \
	daemon/pipeline/slicer.h \
	daemon/pipeline/sources.c \
	daemon/pipeline/sources.h \
	daemon/pipeline/status.c \
	daemon/pipeline/status.h \
	daemon/pipeline/xen.h

if HAVE_XEN
libdaemon_a_SOURCES += \
	daemon/pipeline/xen_check.c \
	daemon/pipeline/xen_plan.c
else
libdaemon_a_SOURCES += \
	daemon/pipeline/xen_absent.c
endif
