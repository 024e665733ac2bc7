package device

// Cover returns the smallest grid that has at least n work-items, in groups of groupSize.
// The last group may reach past n, so the kernel must compare its index with n.
// Launch refuses the grid if n or groupSize is less than one.
func Cover(n, groupSize int) Grid { return CoverDim(Dim{X: n}, Dim{X: groupSize}) }

// CoverDim is Cover in up to three dimensions.
func CoverDim(items, groupSize Dim) Grid {
	n := items.extents()
	size := groupSize.extents()
	groups := Dim{groupsFor(n[0], size[0]), groupsFor(n[1], size[1]), groupsFor(n[2], size[2])}
	return Grid{Groups: groups, GroupSize: groupSize}
}

// groupsFor divides and rounds up. If that makes no sense, it returns a count that Launch refuses.
func groupsFor(n, size int) int {
	switch {
	case n <= 0:
		return n
	case size <= 0:
		return -1
	}
	return (n-1)/size + 1
}
