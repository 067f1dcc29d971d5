UNIT_TESTS += tests/unit/demangle tests/unit/matcher
tests_unit_demangle_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_matcher_LDADD = $(LINK_PP) $(CMOCKA_LIBS)

UNIT_TESTS += tests/unit/addresses tests/unit/plain_table
tests_unit_addresses_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_plain_table_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=op_plain_table_visit
tests_unit_plain_table_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
