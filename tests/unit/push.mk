UNIT_TESTS += tests/unit/push
tests_unit_push_SOURCES = tests/unit/push.c
tests_unit_push_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
