package core

import (
	"github.com/zeoffload/zeoffload/internal/support/handle"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// table is a handle.Table whose handles have one of Level Zero's types.
type table[H ~uintptr, V comparable] struct{ handles handle.Table[V] }

func (t *table[H, V]) add(object V) H { return H(t.handles.Add(object)) }

// find returns nil for a handle that is null, stale or of another type.
func (t *table[H, V]) find(h H) V {
	object, _ := t.handles.Get(uintptr(h))
	return object
}

// remove ends a handle. If two threads destroy one object at once, the second gets an error.
func (t *table[H, V]) remove(h H) error {
	if _, ok := t.handles.Remove(uintptr(h)); !ok {
		return errNullHandle
	}
	return nil
}

var (
	drivers       table[spec.DriverHandle, *Driver]
	devices       table[spec.DeviceHandle, *Device]
	contexts      table[spec.ContextHandle, *Context]
	commandQueues table[spec.CommandQueueHandle, *CommandQueue]
	commandLists  table[spec.CommandListHandle, *CommandList]
	fences        table[spec.FenceHandle, *Fence]
	eventPools    table[spec.EventPoolHandle, *EventPool]
	events        table[spec.EventHandle, *Event]
	modules       table[spec.ModuleHandle, *Module]
	buildLogs     table[spec.ModuleBuildLogHandle, *ModuleBuildLog]
	kernels       table[spec.KernelHandle, *Kernel]
	images        table[spec.ImageHandle, *Image]
	samplers      table[spec.SamplerHandle, *Sampler]
	physicalMems  table[spec.PhysicalMemHandle, *PhysicalMem]
	sysmanMems    table[spec.SysmanMemHandle, *SysmanMem]
)

// FindDriver returns nil unless the handle is live.
func FindDriver(h spec.DriverHandle) *Driver { return drivers.find(h) }

// FindDevice returns nil unless the handle is live.
func FindDevice(h spec.DeviceHandle) *Device { return devices.find(h) }

// FindContext returns nil unless the handle is live.
func FindContext(h spec.ContextHandle) *Context { return contexts.find(h) }

// FindCommandQueue returns nil unless the handle is live.
func FindCommandQueue(h spec.CommandQueueHandle) *CommandQueue { return commandQueues.find(h) }

// FindCommandList returns nil unless the handle is live.
func FindCommandList(h spec.CommandListHandle) *CommandList { return commandLists.find(h) }

// FindFence returns nil unless the handle is live.
func FindFence(h spec.FenceHandle) *Fence { return fences.find(h) }

// FindEventPool returns nil unless the handle is live.
func FindEventPool(h spec.EventPoolHandle) *EventPool { return eventPools.find(h) }

// FindEvent returns nil unless the handle is live.
func FindEvent(h spec.EventHandle) *Event { return events.find(h) }

// FindModule returns nil unless the handle is live.
func FindModule(h spec.ModuleHandle) *Module { return modules.find(h) }

// FindModuleBuildLog returns nil unless the handle is live.
func FindModuleBuildLog(h spec.ModuleBuildLogHandle) *ModuleBuildLog { return buildLogs.find(h) }

// FindKernel returns nil unless the handle is live.
func FindKernel(h spec.KernelHandle) *Kernel { return kernels.find(h) }

// FindImage returns nil unless the handle is live.
func FindImage(h spec.ImageHandle) *Image { return images.find(h) }

// FindSampler returns nil unless the handle is live.
func FindSampler(h spec.SamplerHandle) *Sampler { return samplers.find(h) }

// FindPhysicalMem returns nil unless the handle is live.
func FindPhysicalMem(h spec.PhysicalMemHandle) *PhysicalMem { return physicalMems.find(h) }

// FindSysmanMem returns nil unless the handle is live.
func FindSysmanMem(h spec.SysmanMemHandle) *SysmanMem { return sysmanMems.find(h) }
