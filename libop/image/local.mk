libop_a_SOURCES += \
	libop/image/alias.c \
	libop/image/alias.h \
	libop/image/build_id.h \
	libop/image/builder.c \
	libop/image/builder.h \
	libop/image/identity.c \
	libop/image/identity.h \
	libop/image/jump.h \
	libop/image/kallsyms.c \
	libop/image/kallsyms.h \
	libop/image/kernel.c \
	libop/image/kernel.h \
	libop/image/kernel_elf.c \
	libop/image/kernel_elf.h \
	libop/image/kernel_file.c \
	libop/image/notes.c \
	libop/image/notes.h \
	libop/image/running.c \
	libop/image/symtab.c \
	libop/image/symtab.h \
	libop/image/tables.c \
	libop/image/tables.h \
	libop/image/tables_layout.c \
	libop/image/tables_layout.h \
	libop/image/unpack.c \
	libop/image/unpack.h
