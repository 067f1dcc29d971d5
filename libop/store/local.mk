libop_a_SOURCES += \
	libop/store/binaries.h \
	libop/store/codec.h \
	libop/store/merge.h \
	libop/store/reader.h \
	libop/store/session.h \
	libop/store/slice.c \
	libop/store/slice.h \
	libop/store/tally.h \
	libop/store/writer.h
