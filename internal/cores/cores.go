// Package cores says how many processors the work is shared among.
package cores

import "runtime"

var count = runtime.GOMAXPROCS(0)

// Count is at least 1.
func Count() int { return count }

// Use sets the count, before any work starts. Go is given more threads than that, since one that waits
// for the disk or for DuckDB counts as running for up to 10 ms, and its core would stand idle.
func Use(n int) {
	count = n
	runtime.GOMAXPROCS(n + 2)
}
