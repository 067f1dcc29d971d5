UNIT_TESTS += tests/unit/seconds tests/unit/slice tests/unit/store
tests_unit_seconds_SOURCES = tests/unit/seconds.c tests/unit/random_slice.c
tests_unit_seconds_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
tests_unit_slice_SOURCES = tests/unit/slice.c tests/unit/random_slice.c tests/unit/random_slice.h
tests_unit_slice_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
tests_unit_store_SOURCES = tests/unit/store.c tests/unit/random_slice.c tests/unit/memory_cap.h
tests_unit_store_LDADD = $(LINK_OP) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/history tests/unit/thin
tests_unit_history_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
tests_unit_thin_SOURCES = tests/unit/thin.c tests/unit/random_slice.c
tests_unit_thin_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
UNIT_TESTS += tests/unit/packed_copy
tests_unit_packed_copy_LDADD = $(LINK_OP) $(CMOCKA_LIBS)
