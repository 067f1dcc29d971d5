// SPDX-License-Identifier: GPL-3.0-or-later

// Spends time on each kind of stack that Go has: a goroutine's, one that is deeper than a copy,
// the scheduler's, and the system stack on which the clock is read and memory is collected.
package main

import (
	"runtime"
	"syscall"
	"time"
)

var garbage []*int

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i * i
	}
	return sum
}

func cpuTime() time.Duration {
	var usage syscall.Rusage

	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

//go:noinline
func repeat(work func()) {
	for end := cpuTime() + 100*time.Millisecond; cpuTime() < end; {
		for i := 0; i < 1000; i++ {
			work()
		}
	}
}

func compute()  { leaf(1000) }
func tellTime() { time.Now() }
func yield()    { runtime.Gosched() }
func allocate() { garbage = make([]*int, 1000) }

//go:noinline
func descend(depth int) byte {
	var ballast [1024]byte

	ballast[depth] = 1
	if depth == 0 {
		repeat(compute)
		return 0
	}
	return descend(depth-1) + ballast[depth/2]
}

func main() {
	done := make(chan byte)

	go func() { done <- descend(40) }()
	<-done
	repeat(compute)
	repeat(tellTime)
	repeat(yield)
	repeat(allocate)
}
