// heavy and light take 75% and 25% of the time of two goroutines.
package main

import (
	"runtime"
	"sync"
	"syscall"
	"time"
)

func threadTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_THREAD, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func burn(time time.Duration) (sum int) {
	for end := threadTime() + time; threadTime() < end; {
		for i := 0; i < 1000000; i++ {
			sum = sum*31 + i
		}
	}
	return
}

//go:noinline
func heavy() int { return burn(300*time.Millisecond) + 1 }

//go:noinline
func light() int { return burn(100*time.Millisecond) + 1 }

func main() {
	var all sync.WaitGroup
	for i := 0; i < 2; i++ {
		all.Add(1)
		go func() {
			runtime.LockOSThread()
			light()
			heavy()
			all.Done()
		}()
	}
	all.Wait()
}
