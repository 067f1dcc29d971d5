libdaemon_a_SOURCES += \
	daemon/attribute/attribute.c \
	daemon/attribute/attribute.h \
	daemon/attribute/domains.c \
	daemon/attribute/domains.h \
	daemon/attribute/filter.c \
	daemon/attribute/filter.h \
	daemon/attribute/inflight.c \
	daemon/attribute/inflight.h \
	daemon/attribute/kernel_frames.c \
	daemon/attribute/kernel_frames.h \
	daemon/attribute/output.h \
	daemon/attribute/owner.c \
	daemon/attribute/owner.h \
	daemon/attribute/quota.c \
	daemon/attribute/quota.h \
	daemon/attribute/sample.c \
	daemon/attribute/sample.h \
	daemon/attribute/stack.c \
	daemon/attribute/stack.h \
	daemon/attribute/stack_builder.c \
	daemon/attribute/stack_builder.h \
	daemon/attribute/state.h \
	daemon/attribute/store.c \
	daemon/attribute/store.h \
	daemon/attribute/user_frames.c \
	daemon/attribute/user_frames.h
