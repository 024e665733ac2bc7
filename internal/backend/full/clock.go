package full

// Clock is a vector clock: how far each of a back end's timelines is known to have come. Nobody changes one once it is made.
type Clock map[int]uint64

// Join returns a clock that has the later time of the two on each timeline.
func (c Clock) Join(other Clock) Clock {
	joined := make(Clock, len(c))
	for _, clock := range []Clock{c, other} {
		for timeline, time := range clock {
			joined[timeline] = max(joined[timeline], time)
		}
	}
	return joined
}

// CheckedQueue is for a Queue that looks for races with other queues, and for uses of uninitialised memory.
// The core carries clocks from queue to queue, along each event and each wait by the host.
type CheckedQueue interface {
	// Follow orders the queue's later commands after those that a clock covers.
	Follow(Clock)
	// Begin and End come around each command. If that is a copy to memory that the host can read, End takes its
	// destination; otherwise the size is zero. End returns a clock that covers the queue's commands and all that they followed.
	Begin()
	End(hostDst uintptr, size int) Clock
	// ExpectCopy says that such a copy is the queue's next command.
	ExpectCopy(hostDst uintptr, size int)
	// Poison is Fill, but leaves the memory counting as uninitialised.
	Poison(dst uintptr, size int, pattern []byte) error
}

// CheckedContext is for a Context that makes CheckedQueues.
type CheckedContext interface {
	// HostWaited takes the host's clock after a wait. It returns any use that the host has made of a result before its wait.
	HostWaited(Clock) error
}
