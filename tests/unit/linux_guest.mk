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
