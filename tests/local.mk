include tests/unit/libutil.mk
include tests/unit/store.mk
include tests/unit/cli.mk
include tests/unit/control.mk
include tests/unit/image.mk
include tests/unit/recorder.mk
include tests/unit/attribute.mk
if HAVE_X86
include tests/unit/linux_guest.mk
include tests/unit/xen.mk
endif
include tests/unit/symbols.mk
include tests/unit/profile.mk
include tests/unit/export.mk
include tests/unit/push.mk

# These folders ship whole, so that a new test, workload or seed needs no listing.
EXTRA_DIST += tests/.shellcheckrc tests/run tests/tap.awk tests/total.awk tests/cli tests/workloads

if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
BUILT_UNIT_TESTS = $(UNIT_TESTS)
endif

if HAVE_X86
BUILT_REPLAYS = $(FUZZ_REPLAYS)
else
X86_FUZZ_TARGETS = btf guest-memory handshake instructions linux-% sparse-elf trace-buffers xenoprof-ring
BUILT_REPLAYS = $(filter-out $(X86_FUZZ_TARGETS:%=tests/fuzz/%.replay),$(FUZZ_REPLAYS))
endif

# `make check CHECKS=...` runs only the tests that it names. The short ones come last, to fill the
# CPUs while the long ones end.
LONG_UNIT_TESTS = $(filter %/history %/pause %/shares,$(BUILT_UNIT_TESTS))
CHECKS = $(LONG_UNIT_TESTS) $(srcdir)/tests/cli/*.bats \
	$(filter-out $(LONG_UNIT_TESTS),$(BUILT_UNIT_TESTS)) $(BUILT_REPLAYS)

# Builds what `make check` runs.
# `all` runs a make of its own, so beside it both would compile the same objects at once.
check-programs: all
	@$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(BUILT_REPLAYS)
.PHONY: check-programs

check-local: check-programs
if !HAVE_CMOCKA
	@echo 'The unit tests are left out: install cmocka and configure again.' >&2
endif
	@$(srcdir)/tests/run quick $(CHECKS)

clean-local:
	rm -rf results rig fuzz
