// SPDX-License-Identifier: GPL-3.0-or-later

// Built along with hot.go, it brings in C code, and so the system's linker.
package main

// static __attribute__((noipa)) int in_c(int number) { return 3 * number; }
import "C"

func init() { sum = uint64(C.in_c(1)) }
