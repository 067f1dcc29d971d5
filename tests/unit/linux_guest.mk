FAKE_LINUX = tests/unit/fake_linux.c tests/unit/fake_linux.h

UNIT_TESTS += tests/unit/guest_memory
tests_unit_guest_memory_SOURCES = tests/unit/guest_memory.c $(FAKE_LINUX)
tests_unit_guest_memory_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
