package omptarget

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/openmp"
)

// request is what a region asks for. A zero leaves that choice to the runtime.
type request struct {
	teams, threads        uint64 // from num_teams and thread_limit
	tripCount             uint64 // the trip count of the region's loop
	maxTeams, threadLimit uint64 // from OMP_NUM_TEAMS and OMP_TEAMS_THREAD_LIMIT
}

// geometry chooses a region's grid. A team is a work-group, and a thread is a work-item.
func (c *construct) geometry(k *kernel, args *KernelArgs) device.Grid {
	if k.runtimeKind == noRuntime || k.plan.Shape == openmp.Bare {
		dim := func(e [3]uint32) device.Dim {
			return device.Dim{X: int(max(int32(e[0]), 1)), Y: int(e[1]), Z: int(e[2])}
		}
		return device.Grid{Groups: dim(args.teams), GroupSize: dim(args.threads)}
	}
	r := request{
		teams:       uint64(args.teams[0]),
		threads:     uint64(max(int32(args.threads[0]), 0)),
		tripCount:   args.tripCount,
		maxTeams:    c.runtime.maxTeams,
		threadLimit: c.runtime.threadLimit,
	}
	if r.teams > math.MaxInt32 { // clang passes -1 if there is no teams construct
		r.teams = 1
	}
	var teams, threads uint64
	switch {
	case k.runtimeKind == llvmRuntime:
		teams, threads = r.llvmGeometry(&k.config, k.groupLimit)
	case k.plan.Flags&openmp.SpansGroups != 0 && c.hasOneThread(args):
		teams, threads = 1, 1
	case k.plan.Flags&openmp.AnyTeams != 0: // each team needs enough iterations to fill its lanes
		const lanes = 64
		threads = 1
		teams = min(c.ownTeams(r, lanes), c.ownTeams(request{tripCount: r.tripCount}, lanes))
	case k.plan.Flags&openmp.SpansGroups != 0:
		threads = c.ownThreads(r, k)
		teams = c.ownTeams(request{tripCount: math.MaxUint64}, threads)
	case k.plan.Shape == openmp.Uniform:
		threads = c.ownThreads(r, k)
		teams = c.ownTeams(r, threads)
	default: // each iteration of its distribute loop may be a parallel region
		threads = c.ownThreads(r, k)
		teams = c.ownTeams(r, 1)
	}
	return device.Grid{Groups: device.Dim{X: min(int(teams), c.properties.MaxGroups.X)}, GroupSize: device.Dim{X: int(threads)}}
}

// hasOneThread reports whether a region's teams may have only one thread. Its loops may then rely on the order of their iterations.
func (c *construct) hasOneThread(args *KernelArgs) bool {
	return cmp.Or(uint64(max(int32(args.threads[0]), 0)), c.runtime.threadLimit) == 1
}

// ownThreads returns the size of a team for zeoffload's runtime.
func (t *target) ownThreads(r request, k *kernel) uint64 {
	// On a CPU a team's threads share a core, so a few are enough to show what several would do.
	const threadsOnCPU = 32
	limit := min(uint64(k.plan.MaxThreads), k.groupLimit)
	if r.threads == 0 && r.threadLimit > 0 {
		limit = min(limit, r.threadLimit)
	}
	asked := cmp.Or(r.threads, uint64(k.plan.WantedThreads), r.threadLimit)
	prefersFew := k.plan.Flags&openmp.PrefersFew != 0
	switch {
	case prefersFew && k.plan.Flags&openmp.CanTellThreads == 0:
		return min(cmp.Or(asked, limit), k.lanes, limit)
	case asked > 0:
		return min(asked, limit)
	case prefersFew && k.plan.Shape.HasWorkers():
		return 1
	case prefersFew:
		return min(k.lanes, limit)
	case t.properties.Type == device.CPU:
		return min(threadsOnCPU, limit)
	}
	return min(defaultThreads, limit)
}

// ownTeams returns the number of teams for zeoffload's runtime, of which each takes perTeam iterations at a time.
// On a CPU, a loop gets several teams for each core, so that a core which finishes early can take work from the others.
func (t *target) ownTeams(r request, perTeam uint64) uint64 {
	const teamsPerCore = 8
	cores := uint64(t.properties.ComputeUnits)
	isCPU := t.properties.Type == device.CPU
	switch {
	case r.teams > 0 || r.maxTeams > 0:
		return cmp.Or(r.teams, r.maxTeams)
	case !isCPU && r.tripCount == 0:
		return defaultTeams
	case !isCPU:
		return min(ceiling(r.tripCount, perTeam), defaultTeams)
	case r.tripCount == 0 || cores == 1:
		return cores
	}
	fullTeams := ceiling(r.tripCount, perTeam)
	return min(max(fullTeams, cores), r.tripCount, cores*teamsPerCore)
}

// LLVM's defaults and limits for SPIR-V.
const (
	warpSize          = 64
	defaultThreads    = 256
	minLoopThreads    = 32 // for a short loop
	maxTeamThreads    = 1024
	defaultTeams      = 440
	maxRequestedTeams = 65536
)

// llvmGeometry returns the geometry that LLVM's host runtime would choose, which its device runtime expects.
func (r request) llvmGeometry(config *configuration, groupLimit uint64) (teams, threads uint64) {
	limit := min(groupLimit, maxTeamThreads)
	if config.maxThreads > 0 {
		limit = min(limit, uint64(config.maxThreads))
	}
	threads = min(uint64(max(config.minThreads, defaultThreads)), cmp.Or(r.threadLimit, limit))
	defaultCount := min(defaultTeams, cmp.Or(r.maxTeams, defaultTeams))
	if r.threads > 0 {
		threads = r.threads
		if config.mode == modeGeneric {
			threads += warpSize // the main thread has a warp to itself
		}
	}
	threads = min(threads, limit)
	switch {
	case r.teams > 0:
		return min(r.teams, maxRequestedTeams), threads
	case config.mode == modeNoLoop: // each thread runs one iteration
		return ceiling(max(r.tripCount, 1), threads), threads
	case r.tripCount == 0:
		return defaultCount, threads
	case config.mode != modeSPMD:
		return min(r.tripCount, defaultCount), threads
	case r.threads == 0: // a short loop is spread over many small teams
		even := uint64(1) << bits.Len64(ceiling(r.tripCount, defaultCount)-1)
		threads = min(threads, max(even, minLoopThreads))
	}
	return min(ceiling(r.tripCount, threads), defaultCount), threads
}

// ceiling divides a positive number, rounding up.
func ceiling(n, divisor uint64) uint64 { return (n-1)/divisor + 1 }
