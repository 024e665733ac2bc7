package omptarget

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/zeoffload/zeoffload/device"
)

// request is what a region asks for. Zero leaves the choice to the runtime.
type request struct {
	teams, threads, trips  uint64
	mostTeams, mostThreads uint64 // from the environment
}

func (c *construct) geometry(k *kernel, args *KernelArgs) device.Grid {
	if k.style == noRuntime {
		dim := func(e [3]uint32) device.Dim {
			return device.Dim{X: int(max(int32(e[0]), 1)), Y: int(e[1]), Z: int(e[2])}
		}
		return device.Grid{Groups: dim(args.teams), GroupSize: dim(args.threads)}
	}
	r := request{uint64(args.teams[0]), uint64(max(int32(args.threads[0]), 0)), args.trips, c.runtime.mostTeams, c.runtime.mostThreads}
	if r.teams > math.MaxInt32 { // there is no teams construct
		r.teams = 1
	}
	teams, threads := uint64(0), uint64(1)
	if k.style == ourRuntime {
		teams = r.teamsOnCPU(uint64(c.properties.ComputeUnits))
	} else {
		teams, threads = r.byLLVM(&k.config, uint64(k.Properties().MaxGroupItems))
	}
	return device.Grid{Groups: device.Dim{X: min(int(teams), c.properties.MaxGroups.X)}, GroupSize: device.Dim{X: int(threads)}}
}

// teamsOnCPU gives each core several teams of a loop, so that one that finishes
// early can take work from the others.
func (r request) teamsOnCPU(cores uint64) uint64 {
	const teamsPerCore = 8
	switch {
	case r.teams > 0 || r.mostTeams > 0:
		return cmp.Or(r.teams, r.mostTeams)
	case r.trips == 0 || cores == 1:
		return cores
	}
	return min(r.trips, cores*teamsPerCore)
}

// LLVM's figures for SPIR-V.
const (
	warpSize       = 64
	usualThreads   = 256
	fewestThreads  = 32 // for a short loop
	mostThreads    = 1024
	usualTeams     = 440
	mostTeamsAsked = 65536
)

// byLLVM is the geometry that LLVM's device runtime expects.
func (r request) byLLVM(config *configuration, groupLimit uint64) (teams, threads uint64) {
	limit := min(groupLimit, mostThreads)
	if config.maxThreads > 0 {
		limit = min(limit, uint64(config.maxThreads))
	}
	threads = min(uint64(max(config.minThreads, usualThreads)), cmp.Or(r.mostThreads, limit))
	usual := min(usualTeams, cmp.Or(r.mostTeams, usualTeams))
	if r.threads > 0 {
		if threads = r.threads; config.mode == modeGeneric {
			threads += warpSize // the main thread has a warp to itself
		}
	}
	threads = min(threads, limit)
	switch {
	case r.teams > 0:
		return min(r.teams, mostTeamsAsked), threads
	case config.mode == modeNoLoop: // each thread runs one iteration
		return ceiling(max(r.trips, 1), threads), threads
	case r.trips == 0:
		return usual, threads
	case config.mode != modeSPMD:
		return min(r.trips, usual), threads
	case r.threads == 0: // a short loop is spread over many small teams
		even := uint64(1) << bits.Len64(ceiling(r.trips, usual)-1)
		threads = min(threads, max(even, fewestThreads))
	}
	return min(ceiling(r.trips, threads), usual), threads
}

func ceiling(n, divisor uint64) uint64 { return (n-1)/divisor + 1 }
