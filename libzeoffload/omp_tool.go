package libzeoffload

// #include "omp_calls.h"
import "C"

import "github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"

// ompTool is a profile.Observer that passes events to omptarget/tool.c, in OMPT's terms.
type ompTool struct{ report C.zeo_omp_report }

//export zeo_omp_attach_tool
func zeo_omp_attach_tool(report C.zeo_omp_report) {
	defer ompRecover()
	omp().Observe(ompTool{report})
}

// zeo_omp_device_name returns a string from malloc.
//
//export zeo_omp_device_name
func zeo_omp_device_name(number C.int) *C.char {
	defer ompRecover()
	properties, _ := omp().Properties(int(number))
	return C.CString(properties.Name)
}

// omptTargets has the ompt_target_t of each construct. As in LLVM, nowait makes no difference.
var omptTargets = map[profile.Kind]C.int{profile.Region: 1, profile.EnterData: 2, profile.ExitData: 3, profile.Update: 4}

// omptOperations has the ompt_target_data_op_t of each operation on data.
var omptOperations = map[profile.Kind]C.int{
	profile.Alloc:          1,
	profile.ToDevice:       2,
	profile.FromDevice:     3,
	profile.BetweenDevices: 3, // as in LLVM
	profile.Free:           4,
	profile.Associate:      5,
	profile.Disassociate:   6,
	profile.Fill:           8, // new in OpenMP 6.0
}

func (t ompTool) Begin(e *profile.Event) {
	if e.Kind == profile.Unload {
		t.reportImages(C.ZEO_OMP_UNLOAD, e)
	}
	t.reportEndpoint(C.ZEO_OMP_BEGIN, e)
}

func (t ompTool) End(e *profile.Event) {
	if e.Kind == profile.Load {
		t.reportImages(C.ZEO_OMP_LOAD, e)
	}
	t.reportEndpoint(C.ZEO_OMP_END, e)
}

func (t ompTool) reportImages(what C.int, e *profile.Event) {
	for _, image := range e.Images {
		C.zeo_omp_call_tool(t.report, C.zeo_omp_event{
			what: what, device: C.int(e.Device), module: C.uint64_t(image.ID), from: C.uint64_t(image.Address), bytes: C.uint64_t(image.Size),
		})
	}
}

func (t ompTool) reportEndpoint(endpoint C.int, e *profile.Event) {
	out := C.zeo_omp_event{endpoint: endpoint, device: C.int(e.Device)}
	switch {
	case omptTargets[e.Kind] != 0:
		out.what = C.ZEO_OMP_CONSTRUCT
		out.kind = omptTargets[e.Kind]
	case e.Kind == profile.Kernel:
		out.what = C.ZEO_OMP_KERNEL
		out.teams = C.uint32_t(e.Parent.Teams)
	case omptOperations[e.Kind] != 0:
		out.what = C.ZEO_OMP_DATA
		out.kind = omptOperations[e.Kind]
		out.from, out.from_device = C.uint64_t(e.From.Pointer), C.int(e.From.Device)
		out.to, out.to_device = C.uint64_t(e.To.Pointer), C.int(e.To.Device)
		out.bytes = C.uint64_t(e.Bytes)
	default:
		return
	}
	C.zeo_omp_call_tool(t.report, out)
}
