// Trees, sorting, maps, strings and arithmetic: the same work as the other three runtimes do.
package main

import (
	"fmt"
	"sort"
	"strconv"
)

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

func size(n *node) int {
	if n.left == nil {
		return 1
	}
	return 1 + size(n.left) + size(n.right)
}

func main() {
	total, random := 0, 1
	for round := 0; round < 20; round++ {
		for i := 0; i < 20; i++ {
			total += size(tree(14))
		}
		numbers := make([]int, 50000)
		for i := range numbers {
			random = random * 48271 % 2147483647
			numbers[i] = random
		}
		sort.Slice(numbers, func(a, b int) bool { return numbers[a] < numbers[b] })
		counts := map[string]int{}
		for _, number := range numbers {
			counts["k"+strconv.Itoa(number%5000)]++
		}
		total += len(counts) + numbers[0]%7
		for i := 0; i < 3000000; i++ {
			total += i % 7
		}
	}
	fmt.Println(total)
}
