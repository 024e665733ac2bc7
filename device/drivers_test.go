package device_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
	"github.com/zeoffload/zeoffload/plugin"
)

// runSuite runs this package's tests again, on another device, and returns all that they printed.
func runSuite(t *testing.T, selector plugin.Selector, environment ...string) string {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	cmd := exec.Command(self, "-test.v", "-test.run=^Test", "-test.timeout=5m")
	cmd.Env = slices.Concat(os.Environ(), environment, []string{deviceVariable + "=" + string(selector), "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	const atLeast = 20
	if passed := strings.Count(string(out), "\n--- PASS"); err != nil || passed < atLeast {
		t.Fatalf("%v, with %d tests passed:\n%s", err, passed, out)
	}
	return string(out)
}

func TestTheSuiteInStrictMode(t *testing.T) {
	usesOwnDriver(t)
	t.Parallel()
	runSuite(t, plugin.CPU, settings.Strict+"=1")
}

// The validation layer fails any call that it objects to. In loader 1.33 it also reports leaked objects at exit.
func TestTheSuiteBehindEachLoadersValidation(t *testing.T) {
	usesOwnDriver(t)
	t.Parallel()
	driver := "ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(zetest.Make(t, "libze_cpu.so"), "libze_cpu.so")
	for _, loader := range zetest.Loaders {
		t.Run(loader.Name, func(t *testing.T) {
			// A loader intercepts calls and wraps handles when it has several drivers. This makes it do so with one.
			out := runSuite(t, plugin.Index(0), append(loader.Environment(t), driver, "ZE_ENABLE_LOADER_INTERCEPT=1")...)
			if loader.Name == "1.33" && !regexp.MustCompile(`zeModuleCreate = [1-9]`).MatchString(out) || strings.Contains(out, "LEAK") {
				t.Errorf("the leak checker didn't run, or found one:\n%s", out)
			}
		})
	}
}

func TestTheSuiteOnIntelsDriverWithoutHardware(t *testing.T) {
	usesOwnDriver(t)
	t.Parallel()
	runSuite(t, plugin.GPU, slices.Concat(zetest.NoHardware(t), zetest.Loaders[0].Environment(t), []string{inertVariable + "=1"})...)
}

func TestTheSuiteOnIntelsDriverAsADiscreteCard(t *testing.T) {
	usesOwnDriver(t)
	t.Parallel()
	inertness := []string{inertVariable + "=1", copiesVariable + "=1"}
	runSuite(t, plugin.GPU, slices.Concat(zetest.NoDiscreteHardware(t), zetest.Loaders[0].Environment(t), inertness)...)
}

func TestIntelsOwnBinaryNeedsItsSymbols(t *testing.T) {
	if !inert || !chosenAdapter(t).Properties().Integrated {
		t.SkipNow() // the binaries are for one model of GPU
	}
	_, d := openPlugin(t)
	check(t, loadProgram(t, d, testenv.Fixture(t, "images/order.tgllp.zebin")).Unload())
	_, err := d.Load(parse(t, testenv.Fixture(t, "images/order.tgllp.nosymtab.elf")))
	wantError(t, err, plugin.ErrInvalidBinary, "no symbol table")
}
