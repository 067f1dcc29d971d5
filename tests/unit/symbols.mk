UNIT_TESTS += tests/unit/demangle tests/unit/matcher
tests_unit_demangle_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_matcher_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
