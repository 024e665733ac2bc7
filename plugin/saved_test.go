package plugin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

const userLife = "base up\nscale up\nuser up\nuser down\nscale down\nbase down\n"

func TestABinaryOfFormatTwoBringsItsLibraries(t *testing.T) {
	var d recorder
	r := newRunner(t, d.option())
	output := testenv.Stdout(t, func() {
		first, err := r.device.Load(r.fixture("libraries/user.cpu.v2.elf"), device.WithName("user"))
		check(t, err)
		d.expect(t, "build base.spv", "construct base.spv", "build scale.spv", "construct scale.spv", "build user", "construct user")
		second, err := r.device.Load(r.fixture("libraries/user.cpu.v2.elf"), device.WithName("user"))
		check(t, err)
		d.expect(t, "build user", "construct user") // the libraries are shared
		r.expect(r.global(second, "first"), 15)
		check(t, first.Unload())
		check(t, second.Unload())
	})
	if want := strings.Replace(userLife, "user up\nuser down\n", "user up\nuser up\nuser down\nuser down\n", 1); output != want {
		t.Errorf("it printed %q; want %q", output, want)
	}
}

// The device has an abort of its own, which fails the launch.
func TestACarriedLibraryComesBeforeTheDevicesAndAfterARegisteredOne(t *testing.T) {
	calm := plugin.WithLibraries(plugin.Library{Name: "calm", Image: chained(t, "abort")})
	binary, err := newRunner(t, calm).device.Build(chained(t, "", "abort"))
	check(t, err)
	launch := func(options ...plugin.Option) string {
		r := newRunner(t, options...)
		program, err := r.device.Load(r.parse(binary))
		if err != nil {
			return err.Error()
		}
		r.launch(program, "k", single)
		return fmt.Sprint(r.queue.Wait(t.Context()))
	}
	if got := launch(plugin.WithLibraries(plugin.Library{Name: "other", Image: chained(t, "abort", "absent")})); !strings.Contains(got, "unresolved imports: absent") {
		t.Errorf("with another library registered, got %s", got)
	}
	t.Setenv(settings.CC, "/no/such/compiler")
	t.Setenv(settings.CacheSize, "0")
	if got := launch(); got != "<nil>" {
		t.Errorf("with no compiler, got %s", got)
	}
}

func TestABuildRunsNothingAndLeavesNothing(t *testing.T) {
	r := newRunner(t, libraries(t, "base", "scale"),
		plugin.WithLibraries(plugin.Library{Name: "hen", Image: chained(t, "hen", "egg")}, plugin.Library{Name: "egg", Image: chained(t, "egg", "hen")}))
	user := r.fixture("libraries/user.spv")
	r.expectOutput("", func() {
		_, err := r.device.Build(user) // so that the descriptors of a first build are open
		check(t, err)
		before := resources(t)
		_, err = r.device.Build(user)
		check(t, err)
		_, err = r.device.Build(chained(t, "", "hen"))
		wantError(t, err, "in a cycle: hen -> egg -> hen")
		if after := resources(t); after != before {
			t.Errorf("%s before the builds, and %s after them", before, after)
		}
	})
}
