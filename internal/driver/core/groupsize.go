package core

import (
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// fits reports whether the device can run the kernel in groups of a size.
func (k *Kernel) fits(size [3]uint32) bool {
	limit := &k.limits().MaxGroupSize
	items := uint64(1)
	for d, extent := range size {
		items *= uint64(extent)
		if extent == 0 || extent > limit[d] || items > uint64(k.info.MaxGroupItems) {
			return false
		}
	}
	return true
}

func (k *Kernel) requiresGroupSize() bool { return k.entry.GroupSize != [3]uint32{} }

// SetGroupSize is zeKernelSetGroupSize.
func (k *Kernel) SetGroupSize(x, y, z uint32) error {
	size := [3]uint32{x, y, z}
	switch {
	case !k.fits(size):
		return Because(spec.ResultErrorInvalidGroupSizeDimension, fmt.Errorf(
			"a group of %v: the kernel takes from 1 to %d work-items, and at most %v", size, k.info.MaxGroupItems, k.limits().MaxGroupSize))
	case k.requiresGroupSize() && size != k.entry.GroupSize:
		return Because(spec.ResultErrorInvalidGroupSizeDimension, fmt.Errorf("a group of %v: the kernel requires %v", size, k.entry.GroupSize))
	}
	k.groupSize = size
	return nil
}

// SuggestGroupSize is zeKernelSuggestGroupSize.
func (k *Kernel) SuggestGroupSize(globalX, globalY, globalZ uint32, x, y, z *uint32) error {
	global := [3]uint32{globalX, globalY, globalZ}
	if slices.Contains(global[:], 0) {
		return spec.ResultErrorInvalidGlobalWidthDimension
	}
	size := k.entry.GroupSize
	if !k.requiresGroupSize() {
		size = k.suggestGroupSize(global)
	}
	*x, *y, *z = size[0], size[1], size[2]
	return nil
}

// suggestGroupSize divides each extent evenly. It gives x the most, in whole SIMD
// vectors if it can. Groups stay small enough for every compute unit to get several.
func (k *Kernel) suggestGroupSize(global [3]uint32) (size [3]uint32) {
	const least, most, groupsPerUnit, lanes = 64, 1024, 4, 16
	limits := k.limits()
	items := float64(global[0]) * float64(global[1]) * float64(global[2])
	budget := uint32(min(max(items/float64(groupsPerUnit*limits.ComputeUnits), least), most))
	budget = min(budget, k.info.MaxGroupItems)
	for d, extent := range global {
		largest := min(budget, extent, limits.MaxGroupSize[d])
		step := uint32(1)
		if d == 0 && extent%lanes == 0 && largest >= lanes {
			step = lanes
		}
		size[d] = largest / step * step
		for extent%size[d] != 0 {
			size[d] -= step
		}
		budget /= size[d]
	}
	return size
}

// SuggestMaxCooperativeGroupCount is zeKernelSuggestMaxCooperativeGroupCount.
func (k *Kernel) SuggestMaxCooperativeGroupCount(count *uint32) error {
	*count = uint32(k.limits().CooperativeGroups)
	return nil
}
