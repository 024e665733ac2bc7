package core

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// beginLaunch is begin for a launch. It leaves the group count to its caller.
func (l *CommandList) beginLaunch(k *Kernel, signal spec.EventHandle, waits []spec.EventHandle) (*command, error) {
	if owner := k.module.context; owner != l.context && !l.context.canRunKernelsOf(owner) {
		return nil, Because(errArgument, errors.New("the kernel is of another context than the list"))
	}
	c, err := l.begin(signal, waits)
	if err != nil {
		return nil, err
	}
	c.kernel = k
	c.indirect = k.indirect
	return c, k.snapshot(&c.launch)
}

// canRunKernelsOf is about another context. The specification forbids that, but drivers allow it
// and programs rely on it. It is safe where the device's memory is all the host's, whoever allocated it.
func (c *Context) canRunKernelsOf(other *Context) bool {
	return c.device.backend == other.device.backend && c.device.info.SystemMemory
}

// AppendLaunchKernel is zeCommandListAppendLaunchKernel.
func (l *CommandList) AppendLaunchKernel(k *Kernel, count *spec.GroupCount, signal spec.EventHandle, waits []spec.EventHandle) error {
	c, err := l.beginLaunch(k, signal, waits)
	if err != nil {
		return err
	}
	if err := c.setGroups([3]uint32{count.GroupCountX, count.GroupCountY, count.GroupCountZ}); err != nil {
		return Because(spec.ResultErrorInvalidGlobalWidthDimension, err)
	}
	return l.finish(c)
}

// AppendLaunchKernelIndirect is zeCommandListAppendLaunchKernelIndirect.
func (l *CommandList) AppendLaunchKernelIndirect(k *Kernel, count uintptr, signal spec.EventHandle, waits []spec.EventHandle) error {
	c, err := l.beginLaunch(k, signal, waits)
	if err != nil {
		return err
	}
	c.src = count
	return l.finish(c)
}

// AppendLaunchCooperativeKernel is zeCommandListAppendLaunchCooperativeKernel.
// It is an ordinary launch of no more groups than the device runs at once.
func (l *CommandList) AppendLaunchCooperativeKernel(k *Kernel, count *spec.GroupCount, signal spec.EventHandle, waits []spec.EventHandle) error {
	most := l.context.device.info.CooperativeGroups
	if float64(count.GroupCountX)*float64(count.GroupCountY)*float64(count.GroupCountZ) > float64(most) {
		return Because(spec.ResultErrorInvalidGlobalWidthDimension, fmt.Errorf("only %d groups can run at once", most))
	}
	return l.AppendLaunchKernel(k, count, signal, waits)
}

// AppendLaunchMultipleKernelsIndirect is zeCommandListAppendLaunchMultipleKernelsIndirect.
func (l *CommandList) AppendLaunchMultipleKernelsIndirect(handles []spec.KernelHandle, count, groups uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	launches := make([]*command, len(handles))
	for i, h := range handles {
		k := kernels.find(h)
		if k == nil {
			return errNullHandle
		}
		c, err := l.beginLaunch(k, 0, nil)
		if err != nil {
			return err
		}
		c.src = groups + uintptr(i)*unsafe.Sizeof(spec.GroupCount{})
		c.countAt = count
		c.position = uint32(i)
		launches[i] = c
	}
	return l.bracket(signal, waits, func() {
		for _, c := range launches {
			l.add(c)
		}
	})
}

// AppendLaunchKernelWithParameters is zeCommandListAppendLaunchKernelWithParameters.
func (l *CommandList) AppendLaunchKernelWithParameters(k *Kernel, count *spec.GroupCount, next uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	const stype = spec.StructureTypeCommandListAppendParamCooperativeDesc
	if err := CheckDescriptor(next, stype); err != nil {
		return err
	}
	if desc := findExtension[spec.CommandListAppendLaunchKernelParamCooperativeDesc](next, stype); desc != nil && desc.IsCooperative != 0 {
		return l.AppendLaunchCooperativeKernel(k, count, signal, waits)
	}
	return l.AppendLaunchKernel(k, count, signal, waits)
}

// AppendLaunchKernelWithArguments is zeCommandListAppendLaunchKernelWithArguments.
func (l *CommandList) AppendLaunchKernelWithArguments(k *Kernel, count spec.GroupCount, size spec.GroupSize, arguments *unsafe.Pointer, next uintptr,
	signal spec.EventHandle, waits []spec.EventHandle,
) error {
	if err := k.SetGroupSize(size.GroupSizeX, size.GroupSizeY, size.GroupSizeZ); err != nil {
		return err
	}
	if err := k.setArguments(arguments); err != nil {
		return err
	}
	return l.AppendLaunchKernelWithParameters(k, &count, next, signal, waits)
}
