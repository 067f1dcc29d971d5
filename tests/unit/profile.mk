UNIT_TESTS += \
	tests/unit/breakdown \
	tests/unit/collect \
	tests/unit/percent \
	tests/unit/profile-spec \
	tests/unit/progress \
	tests/unit/stale \
	tests/unit/times
tests_unit_breakdown_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_collect_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_progress_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_percent_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_profile_spec_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_stale_LDADD = $(LINK_PP) $(CMOCKA_LIBS)
tests_unit_times_LDADD = $(LINK_PP) $(CMOCKA_LIBS)

check_PROGRAMS += tests/cli/make-profile
tests_cli_make_profile_LDADD = $(LINK_PP)
