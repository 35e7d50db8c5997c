// Goroutines that are preempted and grow their stacks, garbage, a fault, a signal and a child.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sort"
	"syscall"
)

func depth(n int) int {
	if n == 0 {
		return 0
	}
	return depth(n-1) + 1
}

func churn(seed int, sums chan<- int) {
	sum := depth(50000)
	for round := 0; round < 10; round++ {
		keys := make([]int, 50000)
		for i := range keys {
			keys[i] = (i*7919 + seed + round) % 100003
		}
		sort.Ints(keys)
		sum += keys[round*100]
	}
	sums <- sum
}

func fault(nowhere *int) {
	defer func() { fmt.Println(recover()) }()
	*nowhere = 1
}

func main() {
	sums, total := make(chan int), 0
	for seed := 0; seed < 16; seed++ {
		go churn(seed, sums)
	}
	for seed := 0; seed < 16; seed++ {
		total += <-sums
	}
	fmt.Println(total)
	fault(nil)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	fmt.Println(syscall.Kill(os.Getpid(), syscall.SIGUSR1), <-signals)
	fmt.Println(exec.Command("sh", "-c", "exit 7").Run())
}
