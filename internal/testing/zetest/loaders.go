package zetest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// Loader is a real loader.
type Loader struct {
	Name string
	// Environment returns the settings that choose it, with every check of its validation layer on.
	Environment func(t testing.TB) []string
}

var validation = []string{
	"ZE_ENABLE_VALIDATION_LAYER=1", "ZE_ENABLE_PARAMETER_VALIDATION=1", "ZE_ENABLE_HANDLE_LIFETIME=1", "ZEL_ENABLE_BASIC_LEAK_CHECKER=1",
}

// Loaders are the system's, which is 1.8 on Debian 12, and 1.33.
var Loaders = []Loader{
	{"system", func(testing.TB) []string { return validation }},
	{"1.33", func(t testing.TB) []string {
		folder := testenv.ToolPath("level-zero", "lib")
		if _, err := os.Stat(filepath.Join(folder, "libze_loader.so.1")); err != nil {
			testenv.Missing(t, "Level Zero's loader 1.33 (scripts/tool level-zero)")
		}
		return append([]string{"LD_LIBRARY_PATH=" + folder}, validation...)
	}},
}

// NoHardware returns the settings under which Intel's GPU driver offers a
// device that builds modules and checks calls, but executes nothing.
func NoHardware(t testing.TB) []string {
	if found, _ := filepath.Glob("/usr/lib/*/libze_intel_gpu.so.1"); len(found) == 0 {
		testenv.Missing(t, "Intel's GPU driver (intel-opencl-icd)")
	}
	return []string{"NEOReadDebugKeys=1", "SetCommandStreamReceiver=1", "ProductFamilyOverride=tgllp", "AUBDumpCaptureFileName=/dev/null"}
}

// NoDiscreteHardware is NoHardware for a discrete card. Its small copies between device
// memory and Go's do happen, and its shared memory migrates. Freed C memory is overwritten.
func NoDiscreteHardware(t testing.TB) []string {
	return append(NoHardware(t), "ProductFamilyOverride=dg1", "ExperimentalCopyThroughLock=1",
		"MALLOC_PERTURB_=165", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
}

// ServedCalls lists the entry points of zeoffload's driver.
func ServedCalls(t testing.TB) (names []string) {
	table, err := os.ReadFile(testenv.Path("internal", "ze", "table", "calls.txt"))
	testenv.Check(t, err)
	for _, name := range regexp.MustCompile(`(?m)^ze\w+`).FindAllString(string(table), -1) {
		if capi.Lookup(name) != nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		t.Fatal("the table names none of the driver's calls")
	}
	return names
}
