package cpu

import (
	"cmp"
	"encoding/binary"
	"sync"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/support/memfault"
)

// queue implements full.Queue. A command runs on the caller's thread, with help from the workers.
type queue struct {
	launch exec.Launch // reused, so that a launch allocates nothing
	args   []byte      // the launch's arguments, if it has any in work-group memory
}

func (c *context) NewQueue() (full.Queue, error) {
	if c.settings.Checked {
		return newCheckedQueue(), nil
	}
	return &queue{}, nil
}

func (q *queue) Close() error { return nil }

func (q *queue) Launch(launch *full.Launch) error {
	k := launch.Kernel.(*kernel)
	l := &q.launch
	l.Kernel = k.code
	l.Groups = launch.Groups
	l.GroupSize = launch.GroupSize
	l.GlobalOffset = launch.GlobalOffset
	l.Start(k.codeFor(l))
	l.Args = launch.Args
	if len(k.localArgs) > 0 {
		q.placeLocalArgs(k)
	}
	if launch.Output != nil {
		return l.RunWithOutput(launch.Output)
	}
	return l.Run()
}

// placeLocalArgs replaces the size of each argument in work-group memory with its offset, which is what the code expects.
func (q *queue) placeLocalArgs(k *kernel) {
	q.args = append(q.args[:0], q.launch.Args...)
	for _, arg := range k.localArgs {
		slot := q.args[arg.offset:]
		offset := q.launch.PlaceLocal(arg.index, binary.NativeEndian.Uint64(slot))
		binary.NativeEndian.PutUint64(slot, offset)
	}
	q.launch.Args = q.args
}

func (q *queue) Abort(reason error) { q.launch.Abort(reason) }

// Copy splits a large copy among threads, as one core can't saturate the memory bus.
func (q *queue) Copy(dst, src uintptr, size int) error {
	const leastPerThread, mostThreads = 4 << 20, 8
	threads := min(size/leastPerThread, mostThreads, exec.Workers())
	overlaps := min(dst-src, src-dst) < uintptr(size)
	if threads < 2 || overlaps {
		return copyBytes(dst, src, size)
	}
	return copyInParallel(dst, src, size, threads)
}

func copyBytes(dst, src uintptr, size int) error {
	return memfault.Catch(func() { copy(full.Bytes(dst, size), full.Bytes(src, size)) })
}

func copyInParallel(dst, src uintptr, size, threads int) error {
	errs := make([]error, threads)
	copyPart := func(i int) {
		from, to := size*i/threads, size*(i+1)/threads
		errs[i] = copyBytes(dst+uintptr(from), src+uintptr(from), to-from)
	}
	var group sync.WaitGroup
	for i := 1; i < threads; i++ {
		group.Go(func() { copyPart(i) })
	}
	copyPart(0)
	group.Wait()
	return cmp.Or(errs...)
}

func (q *queue) Fill(dst uintptr, size int, pattern []byte) error {
	return memfault.Catch(func() { repeat(full.Bytes(dst, size), pattern) })
}

// repeat fills dst by copying its own beginning, which doubles in length until it would leave the first-level cache.
func repeat(dst, pattern []byte) {
	const cacheSize = 16 << 10
	source := copy(dst, pattern)
	for filled := source; filled < len(dst); {
		filled += copy(dst[filled:], dst[:source])
		if source < cacheSize {
			source = filled
		}
	}
}
