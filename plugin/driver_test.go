package plugin_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/plugin"
)

func withDrivers(drivers ...plugin.Driver) plugin.Option {
	return plugin.WithExtensions(plugin.Extension{Name: "acme", Drivers: drivers})
}

func TestADriverThatLacksCallsIsLeftOutWithAllTheirNames(t *testing.T) {
	// A fill is not required, as copies can stand in for it.
	small := zetest.Without(capi.Lookup, "zeEventCreate", "zeCommandListAppendMemoryFill", "zeModuleCreate", "zeMemFree", "zeInit")
	r := newRunner(t, withDrivers(plugin.Driver{Lookup: small}, plugin.Driver{Lookup: zetest.Strict}))
	leftOut := r.plugin.LeftOut()
	if len(leftOut) != 1 || !errors.Is(leftOut[0], errors.ErrUnsupported) {
		t.Fatalf("left out: %v", leftOut)
	}
	list, found := strings.CutPrefix(leftOut[0].Error(), `extension "acme": driver 0: the driver lacks `)
	if names := slices.Sorted(strings.SplitSeq(list, ", ")); !found || !slices.Equal(names, []string{"zeEventCreate", "zeInit", "zeMemFree", "zeModuleCreate"}) {
		t.Errorf("the reason is %q", leftOut[0])
	}
	all := r.plugin.Devices()
	if !strings.Contains(all[0].Name, "strict") || !strings.HasPrefix(all[len(all)-1].Name, "zeoffload CPU") {
		t.Errorf("the devices are %v", all)
	}
	if why := r.plugin.WhyNoGPU(); why != nil && !errors.Is(why, leftOut[0]) {
		t.Errorf("the reason for no GPU is %q", why)
	}
}

// So the list of required calls is long enough. An observer makes it need timestamps too.
func TestADriverWithOnlyTheRequiredCallsRunsAProgram(t *testing.T) {
	optional := slices.DeleteFunc(zetest.ServedCalls(t), func(name string) bool { return ze.CheckCalls(zetest.Without(capi.Lookup, name)) != nil })
	if len(optional) < 50 {
		t.Fatalf("only %v are optional", optional)
	}
	var observer recorder
	r := newRunner(t, libraries(t, "base", "scale"), observer.option(), withDrivers(plugin.Driver{Lookup: zetest.Without(zetest.Strict, optional...)}))
	if first := r.plugin.Devices()[0]; !strings.Contains(first.Name, "strict") {
		t.Fatalf("device 0 is %s; left out: %v", first.Name, r.plugin.LeftOut())
	}
	r.expectOutput("base up\nscale up\nuser up\nuser down\nscale down\nbase down\n", func() {
		check(t, work(r.plugin, plugin.Index(0), r.fixture("libraries/user.spv")))
	})
}

// described is a back end's device that is only ever listed.
type described struct {
	backend.Device
	info backend.Info
}

func (d described) Info() backend.Info { return d.info }

func TestABackEndsUsableDevicesAreListedFirstAndTheRestExplained(t *testing.T) {
	good := &described{info: backend.Info{
		Name: "Acme 1", Compiler: "acmec 1", ComputeUnits: 3, MemorySize: 1 << 30, MaxAllocSize: 1 << 28, MaxLocalSize: 1 << 10,
		MaxArgsSize: 1024, MaxGroupItems: 32, MaxGroupSize: [3]uint32{32, 8, 1}, Float32: backend.InfinityAndNaN | backend.RoundToNearest,
		Capabilities: []uint32{12}, // Int64Atomics
	}}
	vague := &described{info: good.info}
	vague.info.Name = "Acme 2"
	vague.info.MaxGroupItems = 0
	vague.info.Compiler = ""
	gives := func(err error, devices ...backend.Device) plugin.Driver {
		return plugin.Driver{Backend: func() ([]backend.Device, error) { return devices, err }}
	}
	r := newRunner(t, withDrivers(gives(nil), gives(errors.New("no firmware")), gives(nil, vague, nil, *good, good)))
	first := r.plugin.Devices()[0]
	if first.Name != "zeoffload Acme 1" || first.Type != device.GPU || first.ComputeUnits != 3 || !first.Atomic64 || first.Float64 {
		t.Errorf("device 0 is %+v", first)
	}
	want := `extension "acme": driver 1: no firmware
extension "acme": driver 2: the device "Acme 2": its Info has no Compiler, no MaxGroupItems
extension "acme": driver 2: a device is nil
extension "acme": driver 2: a device of type plugin_test.described can't be compared; use a pointer to it`
	if got := errors.Join(r.plugin.LeftOut()...); got == nil || got.Error() != want {
		t.Errorf("left out:\n%v\nwant:\n%s", got, want)
	}
}
