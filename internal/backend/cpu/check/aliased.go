package check

// Memory that has a second address, in this process or in another, can be written where the checks don't see it.
// So all of it counts as initialised. Its bounds, its lifetime and the races at each of its addresses are still checked.

// AddAliased makes such a buffer known. It gets no tripwires, as its pages may have a protection of their own.
func AddAliased(start, size uint64, kind string) {
	add(&Object{Start: start, Size: size, Kind: kind, buffer: true, shadow: newShadow(size, false)})
}

// MarkAliased says that the buffer at start may have a second address from now on.
func MarkAliased(start uint64) {
	table.RLock()
	o := liveObject(start)
	table.RUnlock()
	if o == nil {
		return
	}
	CopyDefinedness(start, 0, o.Size) // for a launch that has been granted the buffer already
	o.aliased.Store(true)
}

// definedness returns the object's shadow.defined, or nil if all of it counts as initialised.
func (o *Object) definedness() []byte {
	if o.aliased.Load() {
		return nil
	}
	return o.shadow.defined
}
