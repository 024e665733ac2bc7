package openmp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// What the regions compute is tested by running them, in package omptarget. These tests are of the code's form.

var (
	forGPU = openmp.Target{Managed: true, IntegerAddresses: true}
	forCPU = openmp.Target{Managed: true, PreferOneThread: true}
)

func eachBuild(t *testing.T, test func(t *testing.T, code []byte)) {
	for _, build := range []string{"shapes.22.O0.spv", "shapes.23.O2.spv"} {
		code, err := os.ReadFile(filepath.Join("testdata", build))
		testenv.Check(t, err)
		t.Run(build, func(t *testing.T) { test(t, code) })
	}
}

func expand(t *testing.T, code []byte, target openmp.Target) *spirv.Module {
	t.Helper()
	code, err := prepare.Module(code, target)
	testenv.Check(t, err)
	m, err := spirv.Parse(code)
	testenv.Check(t, err)
	return m
}

var kernelName = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l\d+$`)

// plansOf returns them by the name of the function that has the target region.
func plansOf(m *spirv.Module) map[string]openmp.Plan {
	var names []string
	for _, v := range m.Variables {
		names = append(names, m.Name(v.Result))
	}
	plans := map[string]openmp.Plan{}
	for kernel, plan := range openmp.Plans(names) {
		plans[kernelName.FindStringSubmatch(kernel)[1]] = plan
	}
	return plans
}

func TestEachKernelGetsTheFastestShapeThatIsSound(t *testing.T) {
	const serial, uniform, forkJoin, scheduled = openmp.Serial, openmp.Uniform, openmp.ForkJoin, openmp.Scheduled
	want := map[string]struct{ onGPU, onCPU openmp.Shape }{
		"no_region":                      {serial, serial},
		"combined_loop":                  {uniform, uniform},
		"loop_without_teams":             {uniform, uniform},
		"nested_loops":                   {forkJoin, serial},
		"tree":                           {forkJoin, forkJoin},
		"barrier_in_divergent_branch":    {scheduled, scheduled},
		"barrier_in_divergent_loop":      {scheduled, scheduled},
		"barrier_after_divergent_choice": {scheduled, scheduled},
		"barrier_in_smaller_team":        {scheduled, scheduled},
		"critical_region":                {scheduled, scheduled},
		"spinning":                       {scheduled, scheduled},
		"lock_free_update":               {forkJoin, forkJoin},
	}
	eachBuild(t, func(t *testing.T, code []byte) {
		onGPU, onCPU := plansOf(expand(t, code, forGPU)), plansOf(expand(t, code, forCPU))
		for name, shapes := range want {
			if plan, found := onGPU[name]; !found || plan.Shape != shapes.onGPU {
				t.Errorf("%s has the plan %+v on a GPU, want the shape %d", name, plan, shapes.onGPU)
			}
			if plan, found := onCPU[name]; !found || plan.Shape != shapes.onCPU {
				t.Errorf("%s has the plan %+v on a CPU, want the shape %d", name, plan, shapes.onCPU)
			}
		}
		if onCPU["loop_without_teams"].Flags&openmp.SpansGroups == 0 {
			t.Error("target parallel for would run on one core")
		}
	})
}

func count(f *spirv.Function, op spirv.Op) (n int) {
	for in := range f.All {
		if in.Op == op {
			n++
		}
	}
	return n
}

func TestAScheduledKernelHasOneBarrierAndALoopHasNone(t *testing.T) {
	eachBuild(t, func(t *testing.T, image []byte) {
		m := expand(t, image, forGPU)
		plans, kernels := plansOf(m), m.Kernels()
		code := m.Edit()
		for _, k := range kernels {
			name := kernelName.FindStringSubmatch(k.Name)[1]
			want, isFixed := map[openmp.Shape]int{openmp.Scheduled: 1, openmp.Uniform: 0, openmp.Serial: 0}[plans[name].Shape]
			if got := count(code.Function(k.ID), spirv.OpControlBarrier); isFixed && got != want {
				t.Errorf("%s has %d barriers, want %d", name, got, want)
			}
		}
	})
}

func TestNoRegionIsCalledThroughAPointer(t *testing.T) {
	eachBuild(t, func(t *testing.T, code []byte) {
		for _, target := range []openmp.Target{forGPU, forCPU, {}} {
			m := expand(t, code, target)
			for in := range m.Edit().All {
				// At -O0 clang itself calls a task's helpers through pointers.
				if in.Op == spirv.OpConstantFunctionPointerINTEL && strings.Contains(m.Name(in.ID(0)), "omp_outlined") {
					t.Errorf("the address of %s is taken", m.Name(in.ID(0)))
				}
				if in.Op == spirv.OpFunctionPointerCallINTEL && !strings.Contains(t.Name(), ".O0.") {
					t.Errorf("%v is left", in.Op)
				}
			}
		}
	})
}

func TestADriverGetsValidSPIRV(t *testing.T) {
	validator := testenv.ToolPath("clang23", "bin", "spirv-val")
	if _, err := os.Stat(validator); err != nil {
		testenv.Missing(t, "spirv-val (scripts/tool clang23)")
	}
	eachBuild(t, func(t *testing.T, code []byte) {
		for _, target := range []openmp.Target{forGPU, forCPU, {}} {
			m := expand(t, code, target)
			if slices.ContainsFunc(m.Functions, func(f *spirv.Function) bool { return len(f.Blocks) == 0 && openmp.IsRuntimeName(m.Name(f.Def.Result)) }) {
				t.Error("a function of the runtime is still imported")
			}
			repaired, err := repair.ForDriver(m, true)
			testenv.Check(t, err)
			path := filepath.Join(t.TempDir(), "module.spv")
			testenv.Check(t, os.WriteFile(path, repaired, 0o600))
			if report, err := exec.Command(validator, path).CombinedOutput(); err != nil {
				t.Errorf("spirv-val, for %+v: %v\n%s", target, err, report)
			}
		}
	})
}

func TestAModuleWithItsOwnRuntimeIsLeftAlone(t *testing.T) {
	eachBuild(t, func(t *testing.T, code []byte) {
		m, err := spirv.Parse(code)
		testenv.Check(t, err)
		e := m.Edit()
		if !openmp.IsNeeded(m, forGPU) {
			t.Fatal("the module needs no runtime to begin with")
		}
		i := slices.IndexFunc(e.Functions, func(f *spirv.Function) bool { return e.Name(f.Def.Result) == "__kmpc_target_init" })
		e.Define(e.Functions[i], func(b *spirv.Builder) { b.Emit(spirv.OpReturnValue, 0, b.Constant(32, 0)) })
		if openmp.Expand(e, forGPU) {
			t.Error("it was expanded")
		}
	})
}
