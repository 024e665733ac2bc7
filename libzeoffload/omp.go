package libzeoffload

/*
#cgo CFLAGS: -Wall -Werror
#include <stdlib.h>
#include "omp_calls.h"
*/
import "C"

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/zeoffload/zeoffload/internal/backend/cpu"
	"github.com/zeoffload/zeoffload/internal/offload/guest"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget"
)

// omp returns the process's OpenMP runtime. Its devices stay open until the process ends, because
// a library may be loaded, or a mapping used, after the last image has been unregistered.
var omp = sync.OnceValue(func() *omptarget.Runtime {
	p, err := openWith(omptarget.OpenPlugin, newExtensions())
	ompCheck(err)
	r, err := omptarget.New(omptarget.Host{
		Plugin:       p,
		Stderr:       os.Stderr,
		Fatal:        ompCheck,
		Expand:       ompExpand,
		InExecutable: func(address unsafe.Pointer) bool { return C.zeo_omp_in_executable(address) != 0 },
		IsGlobal:     ompIsGlobal,
		LoaderLock:   guest.HoldLoader,
		OnCPUDevice:  cpu.Holds,
		ShareMemory:  cpu.ShareHostMemory,
	})
	ompCheck(err)
	ompCheck(ompStartProfile(r))
	return r
})

func ompIsGlobal(name string) bool {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.zeo_omp_is_global(text) != 0
}

// ompExpand calls a user-defined mapper. C's zeo_omp_item has the layout of omptarget.Item.
func ompExpand(items []omptarget.Item, mapper unsafe.Pointer, of omptarget.Item) []omptarget.Item {
	list := C.zeo_omp_expand(mapper, *(*C.zeo_omp_item)(unsafe.Pointer(&of)))
	defer C.free(unsafe.Pointer(list.items))
	return append(items, unsafe.Slice((*omptarget.Item)(unsafe.Pointer(list.items)), list.count)...)
}

func ompReport(err error) { fmt.Fprintf(os.Stderr, "omptarget error: %v\n", err) }

// ompCheck ends the program on an error, as a directive has no way to return one.
func ompCheck(err error) {
	if err == nil {
		return
	}
	if status, exited := omptarget.ExitStatus(err); exited {
		C.zeo_omp_exit(C.int(status))
	}
	C.zeo_omp_yield_to_exit()
	ompReport(err)
	zeo_omp_finish_profile()
	C.zeo_omp_abort()
}

// ompRecover is deferred by each export, so that no panic unwinds into C.
func ompRecover() {
	if cause := recover(); cause != nil {
		ompCheck(fmt.Errorf("%v\n%s", cause, debug.Stack()))
	}
}

// zeo_omp_open returns whether there is a profile to finish at exit.
//
//export zeo_omp_open
func zeo_omp_open() C.int {
	defer ompRecover()
	omp()
	return ompBool(ompProfile.Load() != nil)
}

//export zeo_omp_register
func zeo_omp_register(descriptor unsafe.Pointer) {
	defer ompRecover()
	ompCheck(omp().Register((*omptarget.Descriptor)(descriptor)))
}

//export zeo_omp_unregister
func zeo_omp_unregister(descriptor unsafe.Pointer) {
	defer ompRecover()
	ompCheck(omp().Unregister((*omptarget.Descriptor)(descriptor)))
}

//export zeo_omp_unregister_all
func zeo_omp_unregister_all() {
	defer ompRecover()
	ompCheck(omp().UnregisterAll())
}

//export zeo_omp_move
func zeo_omp_move(directive C.int, where unsafe.Pointer, device C.int64_t, count C.int32_t, bases, begins, sizes, types, names, mappers unsafe.Pointer) {
	defer ompRecover()
	clauses := omptarget.Clauses{
		Bases:   (*uint64)(bases),
		Begins:  (*uint64)(begins),
		Sizes:   (*uint64)(sizes),
		Types:   (*uint64)(types),
		Names:   (**byte)(names),
		Mappers: (*unsafe.Pointer)(mappers),
	}
	ompCheck(omp().Move(omptarget.Data(directive), (*omptarget.Location)(where), int(device), int(count), clauses))
}

//export zeo_omp_launch
func zeo_omp_launch(where unsafe.Pointer, device C.int64_t, region C.uint64_t, args unsafe.Pointer) C.int {
	defer ompRecover()
	ran, err := omp().Launch((*omptarget.Location)(where), int(device), uint64(region), (*omptarget.KernelArgs)(args))
	ompCheck(err)
	return ompBool(ran)
}

func ompBool(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

//export zeo_omp_set_info
func zeo_omp_set_info(bits C.uint32_t) {
	defer ompRecover()
	omp().SetInfo(uint32(bits))
}

//export zeo_omp_print_tables
func zeo_omp_print_tables() {
	defer ompRecover()
	omp().PrintTables(os.Stdout)
}
