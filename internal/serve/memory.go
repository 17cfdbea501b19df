package serve

import (
	"os"
	"runtime/debug"
)

// gcPercent trades CPU for memory: the heap is nearly all long-lived facts, and Go's default would double it.
const gcPercent = 20

// settleMemory follows the first lists, whose peak Go would otherwise keep for minutes.
func settleMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	debug.FreeOSMemory()
}
