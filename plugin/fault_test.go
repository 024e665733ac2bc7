package plugin_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
	"github.com/zeoffload/zeoffload/plugin"
)

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// work takes a program through its whole life cycle, with each kind of command, and stops
// at the first error. If no call fails, it checks the kernel's results.
func work(p *plugin.Plugin, selector plugin.Selector, user *image.Image) (err error) {
	d, err := p.Device(selector)
	if err != nil {
		return err
	}
	program, err := d.Load(user)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, program.Unload()) }()
	queue, err := d.NewQueue()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, queue.Close()) }()
	values, err := d.Alloc(device.SharedMemory, 16)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, values.Free()) }()

	got := make([]int32, 4)
	var kernel *device.Kernel
	var grid device.Grid
	var event *device.Event
	for _, step := range []func() error{
		func() (err error) {
			kernel, err = program.Kernel("apply")
			return err
		},
		func() (err error) {
			grid, err = kernel.SuggestGrid(device.Dim{X: 4})
			return err
		},
		func() error { return queue.Fill(values, device.Bytes([]int32{1})) },
		func() error { return queue.Write(values, device.Bytes([]int32{5})) },
		func() error { return queue.Prefetch(values) },
		func() error { return queue.Launch(kernel, grid, device.Pointer(values)) },
		func() error { return queue.Call(func(error) {}) },
		func() (err error) {
			event, err = queue.Record()
			return err
		},
		func() error { return errors.Join(queue.Read(device.Bytes(got), values), event.Close()) },
		func() error { return queue.Wait(context.Background()) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	if want := []int32{18, 6, 6, 6}; !slices.Equal(got, want) {
		return fmt.Errorf("the values are %v; want %v", got, want)
	}
	return nil
}

// faultInjector injects a fault: the nth call of one function returns result. If that
// result is a lost device, every later call of any function returns it too.
type faultInjector struct {
	n      int64
	result spec.Result
	only   string                 // the function's name
	seen   sync.Map               // the names of all functions that were called
	count  atomic.Int64           // the calls of that function so far
	first  atomic.Pointer[string] // the name of the first call that failed
}

// shouldFail counts a call, and reports whether it is to fail.
func (f *faultInjector) shouldFail(name string) bool {
	if f.result == spec.ResultErrorDeviceLost && f.first.Load() != nil {
		return true
	}
	if name != f.only {
		return false
	}
	return f.count.Add(1) == f.n
}

func (f *faultInjector) answer(c zetest.Call) spec.Result {
	f.seen.Store(c.Name, true)
	if fail := f.shouldFail(c.Name); !fail {
		return c.Forward()
	}
	f.first.CompareAndSwap(nil, &c.Name)
	// Some failing calls still take effect. An object is gone even if its release fails. A lost
	// device runs nothing more, which the CPU device imitates by finishing its work first.
	if c.Releases() || f.result == spec.ResultErrorDeviceLost && (strings.HasSuffix(c.Name, "Synchronize") || c.Name == "zeEventHostSignal") {
		_ = c.Forward()
	}
	return f.result
}

// recoverable are the calls that may fail once without an error for the user, because there is a fallback or a retry.
var recoverable = []string{
	"zeDeviceGetSubDevices", "zeModuleBuildLogGetString", "zeModuleBuildLogDestroy", "zeMemAllocDevice", "zeMemAllocShared", "zeCommandListHostSynchronize",
	"zeDriverGetExtensionFunctionAddress",
}

func TestEachCallCanFail(t *testing.T) {
	user := runner{T: t}.fixture("libraries/user.spv")
	withLibraries := libraries(t, "base", "scale")
	temporary := t.TempDir()
	// The first driver can't wait for a list, so it is driven as a GPU is, and each of its calls fails in turn.
	// The second uses one more function, so only that one has to fail.
	for only, driver := range map[string]ze.Lookup{"": zetest.WithoutListWaits(capi.Lookup), "zeCommandListHostSynchronize": capi.Lookup} {
		for _, result := range []spec.Result{spec.ResultErrorOutOfHostMemory, spec.ResultErrorDeviceLost} {
			t.Run(cmp.Or(only, "any call")+" gives "+result.Error(), func(t *testing.T) {
				spy := zetest.New(t, driver)
				options := []plugin.Option{withLibraries, plugin.WithExtensions(plugin.Extension{Name: "spy", Drivers: []plugin.Driver{{Lookup: spy.Lookup}}})}
				failed, points := map[string]bool{}, 0
				testenv.Stdout(t, func() {
					t.Setenv("TMPDIR", temporary)
					var before string
					// Calls are numbered for each function separately, as timing decides how often a wait polls.
					// The list of functions grows as runs without a failure discover them.
					kinds := []string{cmp.Or(only, "zeInit")}
					for i, n := 0, int64(1); i < len(kinds) && !t.Failed(); n++ {
						f := &faultInjector{n: n, result: result, only: kinds[i]}
						spy.Intercept(f.answer)
						err := attempt(t, f, user, options)
						call := f.first.Load()
						if call == nil { // there is no nth call of this function, so go on to the next
							check(t, err)
							for name := range f.seen.Range {
								if only == "" && !slices.Contains(kinds, name.(string)) {
									kinds = append(kinds, name.(string))
								}
							}
							i++
							n = 0
							continue
						}
						failed[*call] = true
						unreported := err == nil && !slices.Contains(recoverable, *call)
						misreported := err != nil &&
							(!errors.Is(err, result) || strings.HasPrefix(err.Error(), "ze") || strings.Contains(err.Error(), "the values are"))
						if unreported || misreported {
							t.Errorf("call %d, %s: got %v; want its failure, with some context", n, *call, err)
						}
						points++
						if before == "" {
							before = resources(t)
						}
						if files, _ := os.ReadDir(temporary); len(spy.Live()) > 0 || resources(t) != before || len(files) > 0 {
							t.Errorf("call %d, %s: left %v, %v and %s; want %s", n, *call, spy.Live(), files, resources(t), before)
						}
					}
				})
				t.Logf("failed %d kinds of call, at %d points", len(failed), points)
				if !failed[cmp.Or(only, "zeModuleDynamicLink")] || !failed[cmp.Or(only, "zeContextDestroy")] {
					t.Errorf("only these were failed: %v", failed)
				}
			})
		}
	}
}

// attempt runs one life cycle with a fault. Unless the device is lost, a second one in the same plugin must succeed.
func attempt(t *testing.T, f *faultInjector, user *image.Image, options []plugin.Option) error {
	p, err := plugin.Open(options...)
	if err != nil {
		return err
	}
	err = work(p, plugin.Index(0), user)
	if err != nil && f.result != spec.ResultErrorDeviceLost {
		if again := work(p, plugin.Index(0), user); again != nil {
			t.Errorf("after %v, the next try gave %v", err, again)
		}
	}
	return errors.Join(err, p.Close())
}

func TestABadCompilerFailsTheLoadButABadCacheDoesNot(t *testing.T) {
	dir := t.TempDir()
	script := func(name, text string) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
		return path
	}
	r, temporary := newRunner(t), t.TempDir()
	img := r.fixture("images/order.O2.spv")
	t.Setenv("TMPDIR", temporary)
	t.Setenv(settings.CacheDir, filepath.Join(dir, "cache"))
	for path, want := range map[string]string{
		filepath.Join(dir, "missing"):                           "install gcc",
		script("killed", `touch "$TMPDIR/partial"; kill -9 $$`): "signal: killed",
		script("idle", "exit 0"):                                "no such file",
	} {
		t.Setenv(settings.CC, path)
		_, err := r.device.Load(img)
		wantError(t, err, want)
	}
	t.Setenv(settings.CC, "")
	t.Setenv(settings.CacheDir, "/proc/self") // where not even root can make a file
	p := r.load(img)
	r.expect(r.global(p, "trace"), 7, 14, 21, 28)
	if !strings.Contains(p.BuildLog(), "not cached") {
		t.Errorf("the log is %q; want it to say that the binary was not cached", p.BuildLog())
	}
	if files, _ := os.ReadDir(temporary); len(files) > 0 {
		t.Errorf("temporary files are left: %v", files)
	}
}

func TestSixtyFourGoroutinesLoadLaunchAndClose(t *testing.T) {
	user := runner{T: t}.fixture("libraries/user.spv")
	withLibraries := libraries(t, "base", "scale")
	var current atomic.Pointer[plugin.Plugin]
	replace := func() error {
		fresh, err := plugin.Open(withLibraries)
		if old := current.Swap(fresh); old != nil {
			err = errors.Join(err, old.Close())
		}
		return err
	}
	output := testenv.Stdout(t, func() {
		check(t, replace())
		var workers sync.WaitGroup
		for seed := range uint64(64) {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for done := 0; done < 2; {
					switch err := work(current.Load(), plugin.CPU, user); {
					case err == nil:
						done++
					case !errors.Is(err, plugin.ErrClosed):
						t.Error(err)
						return
					}
					if done > 0 && random.IntN(32) == 0 {
						if err := replace(); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		workers.Wait()
		check(t, current.Load().Close())
	})
	for _, name := range []string{"base", "scale", "user"} {
		if up, down := strings.Count(output, name+" up"), strings.Count(output, name+" down"); up == 0 || up != down {
			t.Errorf("%s was constructed %d times, and destructed %d", name, up, down)
		}
	}
}
