package omptarget

import (
	"math"
	"math/bits"

	"github.com/zeoffload/zeoffload/device"
)

// request is what a region asks for. Zero leaves the choice to the runtime.
type request struct{ teams, threads, trips uint64 }

func (c *construct) geometry(k *kernel, args *KernelArgs) device.Grid {
	if k.style == noRuntime {
		dim := func(e [3]uint32) device.Dim { return device.Dim{X: int(max(e[0], 1)), Y: int(e[1]), Z: int(e[2])} }
		return device.Grid{Groups: dim(args.teams), GroupSize: dim(args.threads)}
	}
	r := request{teams: uint64(args.teams[0]), threads: uint64(max(int32(args.threads[0]), 0)), trips: args.trips}
	switch {
	case r.teams > math.MaxInt32: // there is no teams construct
		r.teams = 1
	case r.teams == 0 && k.config.mode != modeNoLoop:
		r.teams = c.runtime.defaultTeams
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
	case r.teams > 0:
		return r.teams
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
	threads = uint64(max(config.minThreads, usualThreads))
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
		return usualTeams, threads
	case config.mode != modeSPMD:
		return min(r.trips, usualTeams), threads
	case r.threads == 0: // a short loop is spread over many small teams
		even := uint64(1) << bits.Len64(ceiling(r.trips, usualTeams)-1)
		threads = min(threads, max(even, fewestThreads))
	}
	return min(ceiling(r.trips, threads), usualTeams), threads
}

func ceiling(n, divisor uint64) uint64 { return (n-1)/divisor + 1 }
