#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-3.0-or-later

load debian-13

@test "Xen 4.20, PVH dom0: PV and PVH guests are named, and a second recording replaces the first" {
	names_guests_from pvh
}
