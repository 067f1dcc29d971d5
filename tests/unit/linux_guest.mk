FAKE_LINUX = tests/unit/fake_linux.c tests/unit/fake_linux.h

UNIT_TESTS += tests/unit/guest_memory
tests_unit_guest_memory_SOURCES = tests/unit/guest_memory.c $(FAKE_LINUX)
tests_unit_guest_memory_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/guest_modules tests/unit/guest_stacks
FAKE_CODE = tests/unit/fake_code.c tests/unit/fake_code.h $(FAKE_LINUX)
tests_unit_guest_modules_SOURCES = tests/unit/guest_modules.c $(FAKE_CODE)
tests_unit_guest_modules_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_guest_stacks_SOURCES = tests/unit/guest_stacks.c tests/unit/fake_task.c \
	tests/unit/fake_task.h $(FAKE_CODE)
tests_unit_guest_stacks_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

FAKE_PAGE_CACHE = tests/unit/fake_page_cache.c tests/unit/fake_page_cache.h $(FAKE_LINUX)
MADE_UP_ELF = tests/unit/made_up_elf.c tests/unit/made_up_elf.h

UNIT_TESTS += tests/unit/page_cache tests/unit/sparse_elf tests/unit/guest_files
tests_unit_page_cache_SOURCES = tests/unit/page_cache.c $(FAKE_PAGE_CACHE)
tests_unit_page_cache_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_sparse_elf_SOURCES = tests/unit/sparse_elf.c tests/unit/holey_file.h $(MADE_UP_ELF)
tests_unit_sparse_elf_LDADD = libdaemon.a $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_guest_files_SOURCES = tests/unit/guest_files.c $(FAKE_PAGE_CACHE) $(MADE_UP_ELF)
tests_unit_guest_files_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/guest_layout tests/unit/guest_programs tests/unit/guest_exits
FAKE_PROCESS = tests/unit/fake_process.c tests/unit/fake_process.h $(FAKE_LINUX)
tests_unit_guest_layout_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
GUEST_SCENE = tests/unit/guest_scene.c tests/unit/guest_scene.h tests/unit/replay.c $(FAKE_PROCESS)
tests_unit_guest_exits_SOURCES = tests/unit/guest_exits.c $(GUEST_SCENE)
tests_unit_guest_exits_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_gettime
tests_unit_guest_exits_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_guest_programs_SOURCES = tests/unit/guest_programs.c $(GUEST_SCENE)
tests_unit_guest_programs_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=clock_gettime
tests_unit_guest_programs_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests/fuzz/linux-processes.replay tests/fuzz/linux-processes.fuzzer: tests/unit/fake_process.c
