package plugin_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/plugin"
)

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v; want %q", err, words)
	}
}

// recorder is an extension that records each step of the life cycle.
type recorder struct {
	mu    sync.Mutex
	lines []string
}

func (d *recorder) note(line string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
	return nil
}

func (d *recorder) option() plugin.Option {
	return plugin.WithExtensions(plugin.Extension{
		Name: "diary",
		Observe: func(_ device.Properties, a device.Activity) error {
			if a.Kind == device.Copying || strings.HasPrefix(a.Name, "spirv$") {
				return nil
			}
			return d.note(strings.TrimSpace(fmt.Sprint(a.Kind, " ", a.Module, " ", a.Name)))
		},
		Close: func() error { return d.note("close") },
	})
}

// expect checks and forgets the lines so far.
func (d *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.lines, want) {
		t.Errorf("got  %q\nwant %q", d.lines, want)
	}
	d.lines = nil
}

func TestAnExtensionSeesTheWholeLifeCycle(t *testing.T) {
	var d recorder
	var functions [][]string
	r := newRunner(t, d.option(), plugin.WithExtensions(plugin.Extension{
		Name: "second",
		Observe: func(_ device.Properties, a device.Activity) error {
			if a.Functions != nil {
				functions = append(functions, a.Functions)
			}
			return nil
		},
		Close: func() error { return d.note("close the second") },
	}))
	r.expectOutput("1\n2\n3\n", func() {
		p, err := r.device.Load(r.fixture("images/hello.spv"), device.WithName("hello"))
		check(t, err)
		r.launch(p, "entry", single)
		check(t, errors.Join(r.queue.Wait(t.Context()), r.plugin.Close()))
	})
	d.expect(t, "build hello", "construct hello", "launch hello entry", "destruct hello", "close the second", "close")
	if got := fmt.Sprint(functions); got != "[[before()] [after()]]" {
		t.Errorf("the functions were %s", got)
	}
}

func TestATransformChangesACopy(t *testing.T) {
	r := newRunner(t, plugin.WithExtensions(plugin.Extension{Name: "swap", Transform: func(img *image.Image, _ device.Properties) error {
		clear(img.Data)
		img.Data = testenv.Fixture(t, "images/order.O2.spv")
		return nil
	}}))
	img := r.fixture("images/hello.spv")
	r.expect(r.global(r.load(img), "trace"), 7, 14, 21, 28)
	if !slices.Equal(img.Data, testenv.Fixture(t, "images/hello.spv")) {
		t.Error("the caller's image was changed")
	}
}

func TestAnExtensionsErrorsAndPanicsCarryItsName(t *testing.T) {
	broken := errors.New("broken")
	for how, fail := range map[string]func() error{"broken": func() error { return broken }, "panic: broken": func() error { panic(broken) }} {
		for _, c := range []struct {
			at, step, output string
		}{
			{"transform", "transform", ""},
			{string(device.Building), "observe", ""},
			{string(device.Copying), "observe", "1\n3\n"}, // what was constructed is destructed
			{string(device.Constructing), "observe", "1\n3\n"},
			{"entry", "observe", "1\n2\n3\n"},
			{string(device.Destructing), "observe", "1\n2\n3\n"},
			{"close", "close", "1\n2\n3\n"},
		} {
			at := func(places ...string) error {
				if slices.Contains(places, c.at) {
					return fail()
				}
				return nil
			}
			r := newRunner(t, plugin.WithExtensions(plugin.Extension{
				Name:      "acme",
				Transform: func(*image.Image, device.Properties) error { return at("transform") },
				Observe:   func(_ device.Properties, a device.Activity) error { return at(string(a.Kind), a.Name) },
				Close:     func() error { return at("close") },
			}))
			r.expectOutput(c.output, func() {
				err := errors.Join(cycle(r, r.fixture("images/hello.spv"), true), r.plugin.Close())
				wantError(t, err, `extension "acme": `+c.step+": "+how)
				if how == "broken" && !errors.Is(err, broken) {
					t.Errorf("at %s, %v doesn't wrap the extension's error", c.at, err)
				}
			})
		}
	}
}

func TestAnExtensionAddsDriversLinkedInOrByPath(t *testing.T) {
	path := filepath.Join(zetest.Make(t, "libze_cpu.so"), "libze_cpu.so")
	t.Setenv(settings.CPUAsGPU, "1")
	r := newRunner(t, plugin.WithExtensions(plugin.Extension{Name: "acme", Drivers: []plugin.Driver{{Lookup: zetest.Strict}, {Path: path}}}))
	if all := r.plugin.Devices(); !strings.Contains(all[0].Name, "strict") || all[1].Type != device.GPU {
		t.Fatalf("the devices are %v", all)
	}
	for _, selector := range []plugin.Selector{plugin.Index(0), plugin.Default} {
		d, err := r.plugin.Device(selector)
		check(t, err)
		if d == r.device {
			t.Errorf("device %q is the embedded one", selector)
		}
		own := r
		own.device = d
		own.queue, err = d.NewQueue()
		check(t, err)
		own.expect(own.global(own.load(r.fixture("images/order.O2.spv")), "trace"), 7, 14, 21, 28)
	}
}

func TestABadExtensionFailsOpenAndIsClosed(t *testing.T) {
	weigh := plugin.Import{Name: "weigh", Function: zetest.Weigh}
	for want, e := range map[string]plugin.Extension{
		"add drivers: /nowhere.so: cannot open":             {Drivers: []plugin.Driver{{Path: "/nowhere.so"}}},
		"add drivers: libm.so.6 is not a Level Zero driver": {Drivers: []plugin.Driver{{Path: "libm.so.6"}}},
		"add drivers: a driver needs either":                {Drivers: []plugin.Driver{{}}},
		"add libraries: library x has no image":             {Libraries: []plugin.Library{{Name: "x"}}},
		`add imports: "f" has no function`:                  {Imports: []plugin.Import{{Name: "f"}}},
		`add imports: "weigh" is supplied already`:          {Imports: []plugin.Import{weigh, weigh}},
	} {
		var d recorder
		e.Name = "acme"
		_, err := plugin.Open(d.option(), plugin.WithExtensions(e))
		wantError(t, err, `extension "acme": `+want)
		d.expect(t, "close")
	}
	_, err := plugin.Open(plugin.WithExtensions(plugin.Extension{}))
	wantError(t, err, "extension 0 has no name")
}

// The kernel "call" stores weigh(-2, weight, value). The kernel "has" stores 1 if the address of weigh is not null.
var weigher = spvtest.Assemble(spvtest.Preamble + `
	OpEntryPoint Kernel %call "call"
	OpEntryPoint Kernel %has "has"
	OpDecorate %weigh LinkageAttributes "weigh" Import
	%f64 = OpTypeFloat 64
	%sign = OpConstant %i8 0xfe
	%nothing = OpConstant %i64 0 0
	%signature = OpTypeFunction %f64 %i8 %f32 %ptr
	%code = OpTypePointer CodeSectionINTEL %signature
	%address = OpConstantFunctionPointerINTEL %code %weigh
	%three = OpTypeFunction %void %ptr %f32 %ptr
	%single = OpTypeFunction %void %ptr
	%weigh = OpFunction %f64 None %signature
	%p0 = OpFunctionParameter %i8
	%p1 = OpFunctionParameter %f32
	%p2 = OpFunctionParameter %ptr
	OpFunctionEnd
	%call = OpFunction %void None %three
	%out = OpFunctionParameter %ptr
	%weight = OpFunctionParameter %f32
	%value = OpFunctionParameter %ptr
	%start = OpLabel
	%product = OpFunctionCall %f64 %weigh %sign %weight %value
	%whole = OpConvertFToS %i32 %product
	OpStore %out %whole
	OpReturn
	OpFunctionEnd
	%has = OpFunction %void None %single
	%answer = OpFunctionParameter %ptr
	%begin = OpLabel
	%number = OpConvertPtrToU %i64 %address
	%there = OpINotEqual %bool %number %nothing
	%flag = OpSelect %i32 %there %one %zero
	OpStore %answer %flag
	OpReturn
	OpFunctionEnd`)

func TestKernelsCallAnExtensionsCFunctions(t *testing.T) {
	absent, present := plugin.Import{Name: "weigh", Weak: true}, plugin.Import{Name: "weigh", Function: zetest.Weigh}
	for _, imports := range [][]plugin.Import{{absent}, {present}, {absent, present}, {present, absent}} {
		r := newRunner(t, plugin.WithExtensions(plugin.Extension{Name: "acme", Imports: imports}))
		p := r.load(r.parse(weigher))
		out, err := device.Upload(r.device, device.DeviceMemory, []int64{100})
		check(t, err)
		call := func(weight float32, value device.Memory) error {
			r.launch(p, "call", single, device.Pointer(out), device.Value(weight), device.Pointer(value))
			return r.queue.Wait(t.Context())
		}
		has := int32(0)
		if slices.Contains(imports, present) {
			has = 1
			check(t, call(1.5, out))
			r.expect(out, -300)
			wantError(t, call(-1, out), `kernel "call": the import "weigh" failed: a weight of 100% too little`)
			wantError(t, call(1, device.Memory{}), "invalid memory access")
		} else {
			wantError(t, call(1, out), `called "weigh", an import that is absent`)
		}
		r.launch(p, "has", single, device.Pointer(out))
		r.expect(out, has)
	}
	r := newRunner(t)
	_, err := r.device.Load(r.parse(weigher))
	wantError(t, err, "unresolved imports: weigh")
}
