package cpu

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/check"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/exec"
	"github.com/zeoffload/zeoffload/internal/backend/full"
)

// ShareHostMemory lets the process's checked kernels use any of the host's memory, as OpenMP's unified shared memory does.
func ShareHostMemory() { check.ShareHostMemory() }

// hostWatch serves every checked context, as they share the host.
var hostWatch = check.HostWatch{Tripwires: new(exec.Tripwires)}

// HostWaited implements full.CheckedContext.
func (c *context) HostWaited(clock full.Clock) error { return hostWatch.Waited(clock) }

// checkedQueue is a queue that shows its commands to package check. It implements full.CheckedQueue.
type checkedQueue struct {
	queue
	checks check.Queue
}

func newCheckedQueue() *checkedQueue {
	q := &checkedQueue{}
	q.launch.Queue = &q.checks
	return q
}

func (q *checkedQueue) Begin() { hostWatch.Begin(&q.checks) }

func (q *checkedQueue) End(hostDst uintptr, size int) full.Clock {
	hostWatch.End(&q.checks, uint64(hostDst), uint64(size))
	return q.checks.Clock()
}

func (q *checkedQueue) ExpectCopy(hostDst uintptr, size int) {
	hostWatch.ExpectCopy(&q.checks, uint64(hostDst), uint64(size))
}

func (q *checkedQueue) Follow(clock full.Clock) { q.checks.Follow(clock) }

func (q *checkedQueue) Copy(dst, src uintptr, size int) error {
	if err := q.checks.Copy(uint64(dst), uint64(src), uint64(size)); err != nil {
		return err
	}
	return q.queue.Copy(dst, src, size)
}

func (q *checkedQueue) Fill(dst uintptr, size int, pattern []byte) error {
	if err := q.checks.Copy(uint64(dst), 0, uint64(size)); err != nil {
		return err
	}
	return q.queue.Fill(dst, size, pattern)
}

func (q *checkedQueue) Poison(dst uintptr, size int, pattern []byte) error {
	return q.queue.Fill(dst, size, pattern)
}

func (q *checkedQueue) Close() error {
	q.checks.Close()
	return q.queue.Close()
}
