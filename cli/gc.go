package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The heap may grow by a fixed room between collections. Go's own rule, a share of the
	// live heap, collects too often when that is small, and doubles it when it is large.
	// Plain rows keep less than smallHeap alive, and get the small room.
	smallHeap, smallRoom, largeRoom = 20 << 20, 11 << 20, 24 << 20
	leastPercent, mostPercent       = 25, 400
	// hostHeap is more than our components ever keep. Such a heap is a host's, and gets Go's default.
	hostHeap = 160 << 20
)

// tuneGC sets the GC percent anew after each collection, unless GOGC is set.
func tuneGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The SDK's deep stacks make each sample of the heap costly.
	runtime.MemProfileRate *= 8
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/gogc:percent"}}
	var tune func(struct{})
	tune = func(struct{}) {
		metrics.Read(samples)
		live, current := samples[0].Value.Uint64()+samples[1].Value.Uint64()+1, samples[2].Value.Uint64()
		room := uint64(smallRoom)
		if live > smallHeap {
			room = largeRoom
		}
		wanted := min(max(100*room/live, leastPercent), mostPercent)
		if live > hostHeap {
			wanted = 100
		}
		// Each change stops the world, so small ones are not made.
		if 8*max(wanted, current) > 9*min(wanted, current) {
			debug.SetGCPercent(int(wanted))
		}
		runtime.AddCleanup(new([32]byte), tune, struct{}{})
	}
	tune(struct{}{})
}
