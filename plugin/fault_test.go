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

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// work goes through every kind of step, and stops at the first error. Without one, its values must be right.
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
		func() (err error) { kernel, err = program.Kernel("apply"); return err },
		func() (err error) { grid, err = kernel.SuggestGrid(device.Dim{X: 4}); return err },
		func() error { return queue.Fill(values, device.Bytes([]int32{1})) },
		func() error { return queue.Write(values, device.Bytes([]int32{5})) },
		func() error { return queue.Prefetch(values) },
		func() error { return queue.Launch(kernel, grid, device.Pointer(values)) },
		func() error { return queue.Call(func(error) {}) },
		func() (err error) { event, err = queue.Record(); return err },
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

// failing makes call number n of one kind fail, and with a lost device all after it.
type failing struct {
	n      int64
	result spec.Result
	only   string
	seen   sync.Map // the kinds of call that were made
	count  atomic.Int64
	first  atomic.Pointer[string]
}

func (f *failing) answer(c zetest.Call) spec.Result {
	f.seen.Store(c.Name, true)
	if lost := f.result == spec.ResultErrorDeviceLost && f.first.Load() != nil; !lost && (c.Name != f.only || f.count.Add(1) != f.n) {
		return c.Forward()
	}
	f.first.CompareAndSwap(nil, &c.Name)
	// An object is gone even if its release fails, and a lost device has stopped: so it waits for nothing.
	if c.Releases() || f.result == spec.ResultErrorDeviceLost && (strings.HasSuffix(c.Name, "Synchronize") || c.Name == "zeEventHostSignal") {
		_ = c.Forward()
	}
	return f.result
}

// dispensable are the calls whose one failure may pass unseen: the work is done without them, or they are tried again.
var dispensable = []string{
	"zeDeviceGetSubDevices", "zeModuleBuildLogGetString", "zeModuleBuildLogDestroy", "zeMemAllocDevice", "zeMemAllocShared", "zeCommandListHostSynchronize",
	"zeDriverGetExtensionFunctionAddress",
}

func TestEachCallCanFail(t *testing.T) {
	user, withLibraries := rig{T: t}.fixture("libraries/user.spv"), libraries(t, "base", "scale")
	temporary := t.TempDir()
	// The first is driven as a GPU is, and the second differs by one call.
	for only, driver := range map[string]ze.Lookup{"": zetest.WithoutListWaits(capi.Lookup), "zeCommandListHostSynchronize": capi.Lookup} {
		for _, result := range []spec.Result{spec.ResultErrorOutOfHostMemory, spec.ResultErrorDeviceLost} {
			t.Run(cmp.Or(only, "any call")+" gives "+result.Error(), func(t *testing.T) {
				spy := zetest.New(t, driver)
				options := []plugin.Option{withLibraries, plugin.WithExtensions(plugin.Extension{Name: "spy", Drivers: []plugin.Driver{{Lookup: spy.Lookup}}})}
				failed, points := map[string]bool{}, 0
				testenv.Stdout(t, func() {
					t.Setenv("TMPDIR", temporary)
					var before string
					// Calls are counted by kind, as timing decides how often a wait polls.
					kinds := []string{cmp.Or(only, "zeInit")}
					for i, n := 0, int64(1); i < len(kinds) && !t.Failed(); n++ {
						f := &failing{n: n, result: result, only: kinds[i]}
						spy.Intercept(f.answer)
						err := attempt(t, f, user, options)
						call := f.first.Load()
						if call == nil {
							check(t, err)
							for name := range f.seen.Range {
								if only == "" && !slices.Contains(kinds, name.(string)) {
									kinds = append(kinds, name.(string))
								}
							}
							i, n = i+1, 0
							continue
						}
						if failed[*call] = true; err == nil && !slices.Contains(dispensable, *call) ||
							err != nil && (!errors.Is(err, result) || strings.HasPrefix(err.Error(), "ze") || strings.Contains(err.Error(), "the values are")) {
							t.Errorf("call %d, %s: got %v; want its failure, with some context", n, *call, err)
						}
						if points++; before == "" {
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

func attempt(t *testing.T, f *failing, user *image.Image, options []plugin.Option) error {
	p, err := plugin.Open(options...)
	if err != nil {
		return err
	}
	if err = work(p, plugin.Index(0), user); err != nil && f.result != spec.ResultErrorDeviceLost {
		if again := work(p, plugin.Index(0), user); again != nil {
			t.Errorf("after %v, the next try gave %v", err, again)
		}
	}
	return errors.Join(err, p.Close())
}

func TestABadCompilerOrCacheCostsOnlyWhatItMust(t *testing.T) {
	dir := t.TempDir()
	script := func(name, text string) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
		return path
	}
	r, temporary := newRig(t), t.TempDir()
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
	if r.expect(r.global(p, "trace"), 7, 14, 21, 28); !strings.Contains(p.BuildLog(), "not cached") {
		t.Errorf("the log is %q; want it to say that the binary was not cached", p.BuildLog())
	}
	if files, _ := os.ReadDir(temporary); len(files) > 0 {
		t.Errorf("temporary files are left: %v", files)
	}
}

func TestSixtyFourGoroutinesLoadLaunchAndClose(t *testing.T) {
	user, withLibraries := rig{T: t}.fixture("libraries/user.spv"), libraries(t, "base", "scale")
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
