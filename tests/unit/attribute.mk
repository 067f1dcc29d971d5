UNIT_TESTS += tests/unit/address_space tests/unit/attribute tests/unit/attribute_xen \
	tests/unit/capture tests/unit/proc
tests_unit_address_space_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_attribute_SOURCES = tests/unit/attribute.c tests/unit/replay.c tests/unit/replay.h
tests_unit_attribute_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_attribute_xen_SOURCES = tests/unit/attribute_xen.c tests/unit/replay.c
tests_unit_attribute_xen_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_capture_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_proc_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
UNIT_TESTS += tests/unit/jit
tests_unit_jit_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
UNIT_TESTS += tests/unit/stack_builder
tests_unit_stack_builder_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
UNIT_TESTS += tests/unit/attribute_guest tests/unit/attribute_threads
tests_unit_attribute_guest_SOURCES = tests/unit/attribute_guest.c tests/unit/replay.c
tests_unit_attribute_guest_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
tests_unit_attribute_threads_SOURCES = tests/unit/attribute_threads.c tests/unit/replay.c
tests_unit_attribute_threads_LDADD = $(LINK_DAEMON) $(CMOCKA_LIBS)
