// Package clpeer finds the OpenCL runtimes that scripts/tool installs, for tests and benchmarks.
//
// A test runs one through the OpenCL back end:
//
//	d, err := p.Device(clpeer.Selector(t, clpeer.PoCL))
//
// A benchmark that times one as a peer calls it directly, with Open, so that none of our code is in its time.
//
// The ICD loader looks for runtimes once in a process. So this package must be called before anything else uses OpenCL.
package clpeer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/opencl"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// The runtimes, by their names in scripts/tool.
const (
	Intel = "intel-opencl"
	PoCL  = "pocl"
	// Oclgrind is Debian's package instead. It takes no SPIR-V, so only Open can use it.
	Oclgrind = "oclgrind"
)

// Runtimes are those that the back end is tested on.
var Runtimes = []string{Intel, PoCL}

var platformNames = map[string]string{Intel: "Intel(R) OpenCL", PoCL: "Portable Computing Language", Oclgrind: "Oclgrind"}

// ErrNotInstalled says that scripts/tool has not installed a runtime.
var ErrNotInstalled = errors.New("not installed")

const vendorsVariable, poclCacheVariable = "OCL_ICD_VENDORS", "POCL_CACHE_DIR"

// icdFile returns the text that tells the ICD loader of a runtime, which is the path of its library.
func icdFile(tool string) ([]byte, error) {
	if tool == Oclgrind {
		return []byte("/usr/lib/oclgrind/liboclgrind-rt-icd.so"), nil
	}
	files, _ := filepath.Glob(filepath.Join(vendorsOf(tool), "*.icd")) // a bad pattern matches nothing
	if len(files) == 0 {
		return nil, fmt.Errorf("%s is %w; run scripts/tool %s", tool, ErrNotInstalled, tool)
	}
	return os.ReadFile(files[0])
}

func vendorsOf(tool string) string { return testenv.ToolPath(tool, "etc/OpenCL/vendors") }

var loadOnce sync.Once

// find returns a runtime's device. The first call shows the ICD loader that runtime and all of Runtimes, and no other.
func find(tool string) (_ *cl.Device, err error) {
	if _, err := icdFile(tool); err != nil {
		return nil, err
	}
	loadOnce.Do(func() { err = load(append([]string{tool}, Runtimes...)) })
	if err != nil {
		return nil, err
	}
	devices, err := cl.Devices()
	i := slices.IndexFunc(devices, func(d *cl.Device) bool { return d.Platform == platformNames[tool] })
	if i < 0 {
		return nil, errors.Join(fmt.Errorf("the ICD loader shows no device of %s", tool), err)
	}
	return devices[i], nil
}

func load(tools []string) (err error) {
	vendors, err := os.MkdirTemp("", "zeoffload-icd-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(vendors)) }()
	for _, tool := range tools {
		if text, absent := icdFile(tool); absent == nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(vendors, tool+".icd"), text, 0o644))
		}
	}
	if cache := poclCache(); cache != "" {
		err = errors.Join(err, os.Setenv(poclCacheVariable, cache))
	}
	err = errors.Join(err, os.Setenv(vendorsVariable, vendors))
	_, _ = cl.Devices() // find reports its error
	return errors.Join(err, os.Unsetenv(vendorsVariable))
}

// poclCache keeps a test's builds out of the user's cache. Outside a test it is "", for PoCL's default.
func poclCache() string {
	if !testing.Testing() || os.Getenv(settings.CacheDir) == "" {
		return ""
	}
	return filepath.Join(os.Getenv(settings.CacheDir), "pocl")
}

// require ends a test whose runtime is absent, as testenv.Missing does.
func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) {
		testenv.Missing(t, err.Error())
	}
	testenv.Check(t, err)
}

// Index returns the place of a runtime's device among opencl.Devices.
func Index(t testing.TB, tool string) int {
	t.Helper()
	_, err := find(tool)
	require(t, err)
	devices, err := opencl.Devices()
	testenv.Check(t, err)
	i := slices.IndexFunc(devices, func(d backend.Device) bool { return strings.Contains(d.Info().Name, platformNames[tool]) })
	if i < 0 {
		t.Fatalf("the OpenCL back end leaves out %s", tool)
	}
	return i
}

// Backend returns a runtime's device in the OpenCL back end.
func Backend(t testing.TB, tool string) backend.Device {
	t.Helper()
	i := Index(t, tool)
	devices, err := opencl.Devices()
	testenv.Check(t, err)
	return devices[i]
}

// Selector chooses a runtime's device in this process.
func Selector(t testing.TB, tool string) plugin.Selector {
	t.Helper()
	return plugin.Selector(fmt.Sprintf("%s:%d", plugin.OpenCL, Index(t, tool)))
}

// Environment returns the variables that make a runtime the only one, for another process.
func Environment(t testing.TB, tool string) []string {
	t.Helper()
	_, err := icdFile(tool)
	require(t, err)
	variables := []string{vendorsVariable + "=" + vendorsOf(tool)}
	if cache := poclCache(); cache != "" {
		variables = append(variables, poclCacheVariable+"="+cache)
	}
	return variables
}
