package core

// An event has one set of timestamps, as the device has no parts. The device's clock is the host's, so they need no conversion.

import "github.com/zeoffload/zeoffload/internal/ze/spec"

// QueryKernelTimestamp is zeEventQueryKernelTimestamp.
func (e *Event) QueryKernelTimestamp(out *spec.KernelTimestampResult) error {
	s := e.current()
	if !s.timed {
		return errEvent
	}
	if err := e.synchronize(s, 0); err != nil {
		return err
	}
	*out = s.timestamps()
	return nil
}

// QueryTimestampsExp is zeEventQueryTimestampsExp.
func (e *Event) QueryTimestampsExp(d *Device, count *uint32, out *spec.KernelTimestampResult) error {
	if err := e.context.checkDevice(d); err != nil {
		return err
	}
	wanted := *count > 0 && out != nil
	*count = 1
	if !wanted {
		return nil
	}
	return e.QueryKernelTimestamp(out)
}

// QueryKernelTimestampsExt is zeEventQueryKernelTimestampsExt.
func (e *Event) QueryKernelTimestampsExt(d *Device, count *uint32, out *spec.EventQueryKernelTimestampsResultsExtProperties) error {
	if *count == 0 || out == nil {
		return e.QueryTimestampsExp(d, count, nil)
	}
	var result spec.KernelTimestampResult
	if err := e.QueryTimestampsExp(d, count, &result); err != nil {
		return err
	}
	for _, buffer := range []*spec.KernelTimestampResult{out.PKernelTimestampsBuffer, out.PSynchronizedTimestampsBuffer} {
		if buffer != nil {
			*buffer = result
		}
	}
	return nil
}
