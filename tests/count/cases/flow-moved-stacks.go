// Goroutines of two shapes wait deep in their stacks and near the top in turn. Their stacks grow
// while they run, and the garbage collector shrinks them while they wait.
//
// requires: go
// build: cp $SRC main.go && CGO_ENABLED=0 go build -o prog main.go
// calls: main.first -> main.wait* = 80
// calls: main.second -> main.wait* = 80
package main

import (
	"runtime"
	"sync"
)

const rounds = 10
const pairs = 4

//go:noinline
func wait(depth int, wakes chan int) int {
	var room [40]int
	room[depth%40] = depth
	if depth == 0 {
		return <-wakes
	}
	return wait(depth-1, wakes) + room[3]
}

//go:noinline
func first(wakes chan int, group *sync.WaitGroup) {
	for i := 0; i < rounds; i++ {
		wait(200, wakes)
		wait(1, wakes)
	}
	group.Done()
}

//go:noinline
func second(wakes chan int, group *sync.WaitGroup) {
	for i := 0; i < rounds; i++ {
		wait(2, wakes)
		wait(100, wakes)
	}
	group.Done()
}

func main() {
	runtime.GOMAXPROCS(1)
	var group sync.WaitGroup
	wakes := make(chan int)
	group.Add(2 * pairs)
	for i := 0; i < pairs; i++ {
		go first(wakes, &group)
		go second(wakes, &group)
	}
	for i := 0; i < 4*pairs*rounds; i++ {
		if i%4 == 0 {
			runtime.GC()
		}
		wakes <- 1
	}
	group.Wait()
}
