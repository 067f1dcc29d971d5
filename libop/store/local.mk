libop_a_SOURCES += \
	libop/store/binaries.c \
	libop/store/binaries.h \
	libop/store/chunk.c \
	libop/store/chunk.h \
	libop/store/codec.h \
	libop/store/decode.c \
	libop/store/encode.c \
	libop/store/merge.c \
	libop/store/merge.h \
	libop/store/reader.c \
	libop/store/reader.h \
	libop/store/retention.c \
	libop/store/retention.h \
	libop/store/sections.h \
	libop/store/segment.c \
	libop/store/segment.h \
	libop/store/session.c \
	libop/store/session.h \
	libop/store/slice.c \
	libop/store/slice.h \
	libop/store/tally.c \
	libop/store/tally.h \
	libop/store/writer.c \
	libop/store/writer.h
