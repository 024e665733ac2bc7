package backendtest

import (
	"context"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func lacksNothing(uint32) bool { return false }

func TestEveryBackEnd(t *testing.T) {
	cpu := target{backend: spec.ZeoffloadBackendCpu, selector: plugin.CPU, lacks: lacksNothing, canAbort: true, isCPUDevice: true, weigh: zetest.Weigh}
	t.Run("CPU", cpu.testEveryCall)

	strict := cpu
	strict.strict = true
	strict.options = []plugin.Option{plugin.WithStrictCPU()}
	t.Run("strict CPU", strict.testEveryCall)

	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) {
			openCL := target{backend: spec.ZeoffloadBackendOpencl, index: clpeer.Index(t, runtime), selector: clpeer.Selector(t, runtime), lacks: lacksNothing}
			openCL.testEveryCall(t)
		})
	}
}

// mapperCalls are those that a device with no virtual memory gives no handle or address for.
var mapperCalls = []string{
	"zePhysicalMemDestroy", "zePhysicalMemGetProperties", "zeVirtualMemFree", "zeVirtualMemMap", "zeVirtualMemUnmap",
	"zeVirtualMemSetAccessAttribute", "zeVirtualMemGetAccessAttribute", "zeMemPutIpcHandle", "zeMemCloseIpcHandle",
}

// testEveryCall runs the suite, and fails if that leaves any of the driver's entry points without a call.
func (target target) testEveryCall(t *testing.T) {
	spy := zetest.New(t, capi.Lookup)
	complete := target.testDriver(t, spy.Lookup)
	target.testPrograms(t)
	if !complete { // -run chose some cases, or one ended early
		return
	}
	called := slices.Concat(spy.Calls(), zetest.Unseen)
	if !target.isCPUDevice {
		called = append(called, mapperCalls...)
	}
	for _, name := range zetest.ServedCalls(t) {
		if !slices.Contains(called, name) {
			t.Errorf("no test calls %s", name)
		}
	}
}

// forgetful is a back end that drops a launch's global offset.
type forgetful struct{ backend.Device }

type forgetfulQueue struct{ backend.Queue }

func (d forgetful) NewQueue() (backend.Queue, error) {
	q, err := d.Device.NewQueue()
	return forgetfulQueue{q}, err
}

func (q forgetfulQueue) Launch(ctx context.Context, l *backend.Launch) error {
	changed := *l
	changed.GlobalOffset = [3]uint32{}
	return q.Queue.Launch(ctx, &changed)
}

func TestAFaultyBackEndFailsTheSuite(t *testing.T) {
	const inChild = "ZEOFFLOAD_TEST_FAULTY"
	device := forgetful{clpeer.Backend(t, clpeer.Intel)}
	if os.Getenv(inChild) != "" {
		Run(t, device)
		return
	}
	self, err := os.Executable()
	check(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$/driver/get_their_ids")
	cmd.Env = append(os.Environ(), inChild+"=1", "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "the memory holds [0 1 2 3 10 ") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

// This is no part of the suite, so that its calls don't count as a test of each entry point.
func TestEveryCallRefusesANullOrWildHandle(t *testing.T) {
	api := reflect.ValueOf(ze.NewTable(capi.Lookup))
	checked := 0
	for _, name := range zetest.ServedCalls(t) {
		if slices.Contains(zetest.Unseen, name) || name == "zerGetLastErrorDescription" {
			continue
		}
		method := api.MethodByName(strings.TrimLeftFunc(strings.Replace(name, "zes", "Sysman", 1), unicode.IsLower))
		if method.Type().In(0).Kind() != reflect.Uintptr {
			continue
		}
		checked++
		for _, handle := range []uint64{0, 1, 1<<62 | 1<<40} {
			var args []reflect.Value
			for in := range method.Type().Ins() {
				args = append(args, reflect.New(in).Elem())
			}
			args[0].SetUint(handle)
			if got := spec.Result(method.Call(args)[0].Uint()); got != spec.ResultErrorInvalidNullHandle {
				t.Errorf("%s gave %v for the handle %#x", name, got, handle)
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d calls take a handle", checked)
	}
}
