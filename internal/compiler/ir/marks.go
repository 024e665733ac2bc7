package ir

// The marks. In a module that is to be checked, lowering keeps what only the checks need
// as Check instructions with these names. The back end's instrumentation replaces each.
// Scopes and memory semantics are I32s, with SPIR-V's values.
const (
	// MarkUndefined gives an I8 that has no value. Each private variable is filled with it.
	MarkUndefined = "mark_undefined"
	// MarkAtomic has the scope and the semantics of the atomic that follows it. An atomic with no mark is sequentially consistent.
	MarkAtomic = "mark_atomic"
	// MarkAtomicStore is the same for an exchange or a volatile Store that stands for an atomic store.
	MarkAtomicStore = "mark_atomic_store"
	// MarkFence has the semantics of a fence.
	MarkFence = "mark_fence"
	// MarkBarrier has the semantics of the Barrier that follows it.
	MarkBarrier = "mark_barrier"
	// MarkMemberRead comes before a read of an array inside a structure or inside another array.
	// It has the address, the start of the array, and its size as an I64.
	MarkMemberRead = "mark_member_read"
	// MarkMemberWrite is the same for a write.
	MarkMemberWrite = "mark_member_write"
	// MarkConverged has two sets of lanes that must be equal: those that have reached a collective, and all of the sub-group's.
	MarkConverged = "mark_converged"
	// MarkBroadcast has the source of a broadcast, how many sources there are, and a Bool that says whether they are lanes.
	MarkBroadcast = "mark_broadcast"
	// MarkShuffled has a value, the lane that it was read from, the number of lanes, and the set of those that took part. It gives the value.
	MarkShuffled = "mark_shuffled"
	// MarkAsyncCopy has the destination, the source, the count, the stride and the event of a work-group's asynchronous copy.
	MarkAsyncCopy = "mark_async_copy"
	// MarkAsyncWait has the number of events that a work-group waits for.
	MarkAsyncWait = "mark_async_wait"
)
