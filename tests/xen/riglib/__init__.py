# SPDX-License-Identifier: GPL-3.0-or-later
"""A real Xen host, or a plain Linux machine, under QEMU and driven from outside."""
