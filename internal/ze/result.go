package ze

/*
#include <stdlib.h>
#include "calls.h"
*/
import "C"

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// check returns nil for success, and else an error that names the call and wraps its result.
func check(call string, result spec.Result) error {
	if result == spec.ResultSuccess {
		return nil
	}
	return fmt.Errorf("%s: %w", call, result)
}

// describe puts the driver's description of a failure before an error from check.
func describe(description string, result spec.Result, err error) error {
	switch {
	case description == "":
		return err
	case result == spec.ResultErrorUnknown: // a name that would add nothing
		return fmt.Errorf("%s%.0w", description, err)
	}
	return fmt.Errorf("%s (%w)", description, err)
}

// callDescribed makes a call and returns, with its result, the driver's description if it failed.
func (t *Table) callDescribed(driver spec.DriverHandle, call func() spec.Result) (_ spec.Result, description string) {
	runtime.LockOSThread() // the description is per thread
	defer runtime.UnlockOSThread()
	result := call()
	if result == spec.ResultSuccess {
		return result, ""
	}
	var text *byte
	_ = t.DriverGetLastErrorDescription(driver, &text) // if that fails too, text stays nil
	return result, spec.GoString(text)
}

var stepNames = map[C.zo_step]string{
	C.ZO_BARRIER:     "zeCommandListAppendBarrier",
	C.ZO_GROUP_SIZE:  "zeKernelSetGroupSize",
	C.ZO_ARGUMENT:    "zeKernelSetArgumentValue",
	C.ZO_INDIRECT:    "zeKernelSetIndirectAccess",
	C.ZO_LAUNCH:      "zeCommandListAppendLaunchKernel",
	C.ZO_COPY:        "zeCommandListAppendMemoryCopy",
	C.ZO_FILL:        "zeCommandListAppendMemoryFill",
	C.ZO_TIMESTAMP:   "zeCommandListAppendWriteGlobalTimestamp",
	C.ZO_SYNCHRONIZE: "zeEventHostSynchronize",
	C.ZO_RESET:       "zeEventHostReset",
	C.ZO_FINISH:      "zeCommandListHostSynchronize",
}

// checkOutcome is check for one of the sequences in calls.c.
func checkOutcome(o C.zo_outcome) error {
	result := spec.Result(o.result)
	if result == spec.ResultSuccess {
		return nil
	}
	defer C.free(unsafe.Pointer(o.detail))
	return stepError(o.step, uint32(o.argument), result, C.GoString(o.detail))
}

// stepError returns the error for a step that has failed. The description may be empty.
func stepError(step C.zo_step, argument uint32, result spec.Result, description string) error {
	err := check(stepNames[step], result)
	switch {
	case step == C.ZO_ARGUMENT:
		return fmt.Errorf("argument %d: %w", argument, err)
	case description != "":
		return describe(description, result, err)
	case step == C.ZO_SYNCHRONIZE || step == C.ZO_FINISH:
		return fmt.Errorf("wait: %w", err)
	}
	return err
}
