libdaemon_a_SOURCES += \
	daemon/source/describer.h \
	daemon/source/record.h \
	daemon/source/source.h \
	daemon/source/target.h
