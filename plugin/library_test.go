package plugin_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/plugin"
)

// libraries returns an option that registers the named libraries of testdata/libraries.
func libraries(t *testing.T, names ...string) plugin.Option {
	var list []plugin.Library
	for _, name := range names {
		list = append(list, plugin.Library{Name: name, Image: runner{T: t}.fixture("libraries/" + name + ".spv")})
	}
	return plugin.WithLibraries(list...)
}

func (r runner) loadUser() *plugin.Program {
	r.Helper()
	p, err := r.device.Load(r.fixture("libraries/user.spv"), device.WithName("user"))
	check(r, err)
	return p
}

func TestALibraryIsSharedAndIsUnloadedWithItsLastDependant(t *testing.T) {
	var d recorder
	r := newRunner(t, d.option(), libraries(t, "reduce", "scale", "base", "base"))
	out, err := r.device.Alloc(device.DeviceMemory, 4)
	check(t, err)
	testenv.Stdout(t, func() {
		before := resources(t)
		for range 2 { // the second time, they start afresh
			first := r.loadUser()
			d.expect(t, "build base", "construct base", "build scale", "construct scale", "build user", "construct user")
			second := r.loadUser()
			check(t, first.Unload())
			d.expect(t, "build user", "construct user", "destruct user")
			r.launch(second, "tally", single, device.Pointer(out))
			r.expect(out, 30)
			check(t, second.Destruct())
			r.expect(r.global(second, "journal"), 10, 20, 30, 30, -30, 40, -30, -20, -10, 0)
			check(t, second.Unload())
			d.expect(t, "launch user tally", "destruct user", "destruct scale", "destruct base")
		}
		if after := resources(t); after != before {
			t.Errorf("%s before the loads, and %s after them", before, after)
		}
	})
}

func TestManyLoadsAtOnceConstructALibraryOnce(t *testing.T) {
	r := newRunner(t, libraries(t, "base", "scale"))
	const n = 12
	r.expectOutput("base up\nscale up\n"+strings.Repeat("user up\n", n)+strings.Repeat("user down\n", n)+"scale down\nbase down\n", func() {
		var loads sync.WaitGroup
		for range n {
			loads.Go(func() {
				if _, err := r.device.Load(r.fixture("libraries/user.spv")); err != nil {
					t.Error(err)
				}
			})
		}
		loads.Wait()
		check(t, r.plugin.Close())
	})
}

func TestLoadingALibraryBlocksOnlyOtherLoadsOfLibraries(t *testing.T) {
	entered, leave := make(chan struct{}), make(chan struct{})
	r := newRunner(t, libraries(t, "base", "scale", "reduce"), plugin.WithExtensions(plugin.Extension{
		Name: "gate", Drivers: []plugin.Driver{{Lookup: zetest.Strict}},
		Observe: func(on device.Properties, a device.Activity) error {
			if a.Kind == device.Building && a.Module == "base" && !strings.Contains(on.Name, "strict") {
				close(entered)
				<-leave
			}
			return nil
		},
	}))
	sums := r.fixture("libraries/sums.spv")
	testenv.Stdout(t, func() {
		kept := r.load(sums)
		var slow sync.WaitGroup
		slow.Go(func() { r.loadUser() })
		<-entered

		check(t, r.load(sums).Unload())
		check(t, r.load(r.fixture("images/order.O2.spv")).Unload())
		other := r
		var err error
		other.device, err = r.plugin.Device(plugin.Index(0))
		check(t, err)
		check(t, other.loadUser().Unload())
		_, err = r.device.LoadContext(cancelled(), r.fixture("libraries/user.spv"))
		wantError(t, err, "wait for another load of libraries")

		close(leave)
		slow.Wait()
		check(t, errors.Join(kept.Unload(), r.plugin.Close()))
	})
}

// chained returns an image with one function, which calls each of the imports.
// The function is exported under the given name. If that is empty, it is the kernel "k".
func chained(t *testing.T, export string, imports ...string) *image.Image {
	var declarations, calls strings.Builder
	for i, name := range imports {
		fmt.Fprintf(&declarations, "OpDecorate %%f%d LinkageAttributes %q Import\n%%f%[1]d = OpFunction %%void None %%proc\nOpFunctionEnd\n", i, name)
		fmt.Fprintf(&calls, "%%r%d = OpFunctionCall %%void %%f%[1]d\n", i)
	}
	head := fmt.Sprintf("OpDecorate %%own LinkageAttributes %q Export\n", export)
	if export == "" {
		head = "OpEntryPoint Kernel %own \"k\"\n"
	}
	return runner{T: t}.parse(spvtest.Assemble(spvtest.Preamble + head + declarations.String() +
		"%own = OpFunction %void None %proc\n%start = OpLabel\n" + calls.String() + "OpReturn\nOpFunctionEnd"))
}

func TestAFailedLoadLeavesNoLibrary(t *testing.T) {
	const note = "_Z4notei" // a function of the library base
	stillborn := runner{T: t}.fixture("programs/stillborn.O2.spv")
	stillborn.Functions = []string{"doomed"}
	r := newRunner(t, libraries(t, "base"), plugin.WithLibraries(
		plugin.Library{Name: "one", Image: chained(t, "twice")}, plugin.Library{Name: "two", Image: chained(t, "twice", "abort")},
		plugin.Library{Name: "hen", Image: chained(t, "hen", "egg")}, plugin.Library{Name: "egg", Image: chained(t, "egg", "hen")},
		plugin.Library{Name: "needy", Image: chained(t, "needy", "_ZN4gone4awayEv")}, plugin.Library{Name: "stillborn", Image: stillborn}))
	testenv.Stdout(t, func() { _, _ = r.device.Load(stillborn) }) // so that the descriptors of a first build are open
	for _, c := range []struct{ name, want, output string }{
		{"_Z7missingf", "link: unresolved imports: missing(float) (", "base up\nbase down\n"},
		{"needy", "link: unresolved imports: gone::away() (", "base up\nbase down\n"},
		{"twice", "link: both one and two export twice", ""},
		{"hen", "the libraries import from each other in a cycle: hen -> egg -> hen", "base up\nbase down\n"},
		{"doomed", "library stillborn: failed to call global constructors", "base up\nfine\nbase down\n"},
	} {
		img := chained(t, "", c.name)
		img.Imports = append(img.Imports, note)
		r.expectOutput(c.output, func() {
			before := resources(t)
			_, err := r.device.Load(img)
			wantError(t, err, c.want)
			if resources(t) != before {
				t.Errorf("%s before the load of %s, and %s after it", before, c.name, resources(t))
			}
		})
	}
}

func TestALibraryComesBeforeTheDevicesOwnFunctions(t *testing.T) {
	for want, options := range map[string][]plugin.Option{
		"called abort": nil,
		"<nil>":        {plugin.WithLibraries(plugin.Library{Name: "calm", Image: chained(t, "abort")})},
	} {
		r := newRunner(t, options...)
		r.launch(r.load(chained(t, "", "abort")), "k", single)
		if err := r.queue.Wait(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
