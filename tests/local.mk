include tests/unit/libutil.mk
include tests/unit/store.mk
include tests/unit/cli.mk
include tests/unit/control.mk
include tests/unit/image.mk
include tests/unit/recorder.mk
include tests/unit/attribute.mk
include tests/unit/xen.mk
include tests/unit/symbols.mk
include tests/unit/profile.mk
include tests/unit/export.mk

check_PROGRAMS += $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)
