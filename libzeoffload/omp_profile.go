package libzeoffload

// #include "omp_calls.h"
import "C"

import (
	"os"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/internal/offload/omptarget"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// ompProfile is the profile that the environment asks for, or nil.
var ompProfile atomic.Pointer[profile.Profile]

func ompStartProfile(r *omptarget.Runtime) error {
	p, err := profile.FromEnvironment()
	if p != nil {
		ompProfile.Store(p)
		r.Observe(p)
	}
	return err
}

// zeo_omp_finish_profile only reports a failure, as the program is ending with a status of its own.
//
//export zeo_omp_finish_profile
func zeo_omp_finish_profile() {
	if p := ompProfile.Load(); p != nil {
		if err := p.Finish(os.Stderr); err != nil {
			ompReport(err)
		}
	}
}
