package exec

import (
	"math/bits"
	"sync"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/hostmem"
)

// scratch is a pool of blocks for work-group memory and frames, kept between launches. It holds at most as many
// blocks as have been in use at one time.
var scratch struct {
	sync.Mutex
	free []*hostmem.Block
}

func takeScratch(size uint64) (*hostmem.Block, error) {
	const least, align = 1 << 16, 4096
	var block *hostmem.Block
	scratch.Lock()
	if last := len(scratch.free) - 1; last >= 0 {
		block, scratch.free = scratch.free[last], scratch.free[:last]
	}
	scratch.Unlock()
	if block != nil {
		if uint64(len(block.Bytes)) > size {
			return block, nil
		}
		if err := block.Free(); err != nil {
			return nil, err
		}
	}
	return hostmem.Alloc(max(least, 1<<bits.Len64(size)), align)
}

func giveBackScratch(block *hostmem.Block) {
	const worthKeeping = 32 << 20
	if len(block.Bytes) > worthKeeping {
		if err := block.Free(); err == nil {
			return
		}
	}
	scratch.Lock()
	defer scratch.Unlock()
	scratch.free = append(scratch.free, block)
}
