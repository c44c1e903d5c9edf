package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneCollector lets Go's heap grow between collections by half of what is live, and a fixed allowance.
// Most data is outside that heap, which is therefore so small that by default a stream of little writes is
// collected many times a second. A memory limit would not do: many connections outgrow it, and it then
// collects without pause.
func tuneCollector(memoryBytes int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector(uint64(memoryBytes))
	}
}

// paceCollector runs again after each collection.
func paceCollector(memoryBytes uint64) {
	// Go scales its own least heap of 4 MiB by the percentage too.
	const leastLive = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(live)
	bytes := max(live[0].Value.Uint64()+live[1].Value.Uint64(), leastLive)
	// A heap that is large for the memory grows by less, down to a fifth.
	growth := max(min(bytes/2, memoryBytes/8), bytes/5) + memoryBytes/64
	debug.SetGCPercent(int(100 * growth / bytes))
	runtime.AddCleanup(new(*byte), paceCollector, memoryBytes)
}
