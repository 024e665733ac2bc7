package check

import (
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

// The host's own memory has no objects that the checks know of. Under OpenMP's unified shared memory,
// kernels may use it all the same. It is then divided into chunks, which are watched for races.
const chunkSize = 1 << 20

var host struct {
	shared atomic.Bool

	sync.Mutex
	chunks map[uint64]*Object
}

// ShareHostMemory lets the process's checked kernels use the host's memory from now on.
func ShareHostMemory() { host.shared.Store(true) }

// hostChunk returns the chunk that holds an address, or nil if the address is not in memory that the host shares.
// near is the nearest of the device's objects.
func hostChunk(address uint64, near *Object) *Object {
	if !host.shared.Load() || address < page || hostmem.Holds(uintptr(address)) || near.variable && near.distance(address) <= page {
		return nil
	}
	start := address - address%chunkSize
	host.Lock()
	defer host.Unlock()
	if host.chunks == nil {
		host.chunks = map[uint64]*Object{}
	}
	if host.chunks[start] == nil {
		host.chunks[start] = &Object{Start: start, Size: chunkSize, host: true, shadow: newShadow(chunkSize, false)}
	}
	return host.chunks[start]
}
