package core

// PretendAllocated makes the driver take a range of addresses for a buffer, until forget is called.
func PretendAllocated(space []byte) (forget func() error, _ error) {
	r := &region{address: addressOf(space), size: uintptr(len(space)), context: &Context{}}
	return r.remove, r.insert()
}
