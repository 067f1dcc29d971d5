// SPDX-License-Identifier: GPL-3.0-or-later

// Spends nearly all of its time in hot().
package main

var sum uint64

//go:noinline
func hot() {
	for i := uint64(0); i < 100000000; i++ {
		sum = sum*31 + i
	}
}

func main() { hot() }
