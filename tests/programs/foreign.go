// Faults in a leaf that has no frame, on a goroutine's stack.
package main

const count, stride = 8, 65536

var pages [count + 1][stride]byte

//go:noinline
func touch(page *byte) {
	*page = 1
}

//go:noinline
func inner() {
	for i := 1; i <= count; i++ {
		touch(&pages[i][0])
	}
}

//go:noinline
func outer() {
	inner()
}

func main() {
	outer()
}
