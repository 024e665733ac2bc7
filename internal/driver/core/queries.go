package core

// What a list or a queue was created with.

import "github.com/zeoffload/zeoffload/internal/ze/spec"

// GetDeviceHandle is zeCommandListGetDeviceHandle.
func (l *CommandList) GetDeviceHandle(out *spec.DeviceHandle) error {
	*out = l.context.device.handle
	return nil
}

// GetContextHandle is zeCommandListGetContextHandle.
func (l *CommandList) GetContextHandle(out *spec.ContextHandle) error {
	*out = l.context.handle
	return nil
}

// GetOrdinal is zeCommandListGetOrdinal.
func (l *CommandList) GetOrdinal(out *uint32) error {
	*out = 0 // there is one queue group
	return nil
}

// IsImmediate is zeCommandListIsImmediate.
func (l *CommandList) IsImmediate(out *uint8) error {
	*out = boolByte(l.engine != nil)
	return nil
}

// GetFlags is zeCommandListGetFlags.
func (l *CommandList) GetFlags(out *spec.CommandListFlags) error {
	if l.engine != nil {
		return errArgument
	}
	*out = l.flags
	return nil
}

// ImmediateGetIndex is zeCommandListImmediateGetIndex.
func (l *CommandList) ImmediateGetIndex(out *uint32) error {
	return queryImmediate(l, out, (*CommandQueue).GetIndex)
}

// ImmediateGetFlags is zeCommandListImmediateGetFlags.
func (l *CommandList) ImmediateGetFlags(out *spec.CommandQueueFlags) error {
	return queryImmediate(l, out, (*CommandQueue).GetFlags)
}

// ImmediateGetMode is zeCommandListImmediateGetMode.
func (l *CommandList) ImmediateGetMode(out *spec.CommandQueueMode) error {
	return queryImmediate(l, out, (*CommandQueue).GetMode)
}

// ImmediateGetPriority is zeCommandListImmediateGetPriority.
func (l *CommandList) ImmediateGetPriority(out *spec.CommandQueuePriority) error {
	return queryImmediate(l, out, (*CommandQueue).GetPriority)
}

// queryImmediate asks an immediate list what a queue would be asked, as both are made from a queue's descriptor.
func queryImmediate[T ~uint32](l *CommandList, out *T, query func(*CommandQueue, *T) error) error {
	if l.engine == nil {
		return errArgument
	}
	return query(&CommandQueue{engine: l.engine}, out)
}

// GetOrdinal is zeCommandQueueGetOrdinal.
func (q *CommandQueue) GetOrdinal(out *uint32) error {
	*out = q.engine.desc.Ordinal
	return nil
}

// GetIndex is zeCommandQueueGetIndex.
func (q *CommandQueue) GetIndex(out *uint32) error {
	*out = q.engine.desc.Index
	return nil
}

// GetFlags is zeCommandQueueGetFlags.
func (q *CommandQueue) GetFlags(out *spec.CommandQueueFlags) error {
	*out = q.engine.desc.Flags
	return nil
}

// GetMode is zeCommandQueueGetMode.
func (q *CommandQueue) GetMode(out *spec.CommandQueueMode) error {
	*out = q.engine.desc.Mode
	return nil
}

// GetPriority is zeCommandQueueGetPriority.
func (q *CommandQueue) GetPriority(out *spec.CommandQueuePriority) error {
	*out = q.engine.desc.Priority
	return nil
}
