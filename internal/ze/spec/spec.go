// Package spec is Level Zero's vocabulary in plain Go: its handles, enumerations and structures, with
// C's layout. The binding (package ze) and our own driver (internal/driver) both speak it.
//
// The names follow the specification's, so ze_command_queue_desc_t is CommandQueueDesc and
// ZE_RESULT_NOT_READY is ResultNotReady. They are generated from internal/ze/table/types.txt.
package spec

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// The names of extensions, as zeDriverGetExtensionProperties lists them.
const (
	GlobalOffsetExtension  = "ZE_experimental_global_offset"
	RelaxedLimitsExtension = "ZE_experimental_relaxed_allocation_limits"
	CopyOffloadExtension   = "ZEX_intel_experimental_queue_copy_operations_offload_hint"
)

// Version is ZE_MAKE_VERSION(1, minor), which numbers the API, extensions and SPIR-V alike.
func Version(minor int) uint32 { return 1<<16 | uint32(minor) }

// GoString copies a C string. A null pointer gives the empty string.
func GoString(text *byte) string { return unix.BytePtrToString(text) }

// Error returns the result's name in the specification.
func (r Result) Error() string {
	if name, ok := resultNames[r]; ok {
		return name
	}
	return fmt.Sprintf("Level Zero result %#x", uint32(r))
}

// Is makes a result match its kind of failure.
func (r Result) Is(target error) bool {
	switch r {
	case ResultErrorUnsupportedFeature:
		return target == errors.ErrUnsupported
	case ResultErrorOutOfHostMemory, ResultErrorOutOfDeviceMemory:
		return target == errkind.ErrOutOfResources
	case ResultErrorInvalidNativeBinary:
		return target == errkind.ErrInvalidBinary
	case ResultErrorInvalidGlobalName, ResultErrorInvalidKernelName, ResultErrorInvalidFunctionName:
		return target == errkind.ErrNotFound
	case ResultErrorInvalidArgument, ResultErrorInvalidGroupSizeDimension, ResultErrorInvalidGlobalWidthDimension,
		ResultErrorInvalidKernelArgumentIndex, ResultErrorInvalidKernelArgumentSize:
		return target == errkind.ErrInvalidArgument
	}
	return false
}
