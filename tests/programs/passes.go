// Calls work 200 times from 4 goroutines. Its callee outgrows their stacks, which Go then moves:
// a return probe would not survive that.
package main

import "fmt"

//go:noinline
func deep(depth int) int {
	var room [128]int
	room[depth%128] = depth
	if depth == 0 {
		return 0
	}
	return deep(depth-1) + room[depth%128]
}

//go:noinline
func work(turn int) int {
	return deep(turn) + 1
}

func main() {
	sums := make(chan int)
	for i := 0; i < 4; i++ {
		go func() {
			sum := 0
			for turn := 0; turn < 50; turn++ {
				sum += work(turn)
			}
			sums <- sum
		}()
	}
	fmt.Println(<-sums + <-sums + <-sums + <-sums)
}
