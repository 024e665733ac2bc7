package harness

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/support/settings"
)

const driverLibrary = "libze_cpu.so"

// environment returns the variables that put a program on zeoffload, as NAME=VALUE.
func (e *execution) environment(program string) ([]string, error) {
	values, err := settings.Read()
	if err != nil {
		return nil, err
	}
	folder, err := libraryFolder()
	if err != nil {
		return nil, err
	}
	searchPath := prepend("LD_LIBRARY_PATH", folder)
	variables := []string{
		searchPath,
		"ZE_ENABLE_ALT_DRIVERS=" + filepath.Join(folder, driverLibrary),
		"ZE_AFFINITY_MASK=",       // one that is set chooses among the system's GPUs
		settings.CPUAsGPU + "=1",  // DPC++ takes only GPUs from Level Zero, as do most programs
		"SYCL_DEVICE_ALLOWLIST=",  // DPC++'s own list has only Intel's devices
		"SYCL_CACHE_PERSISTENT=0", // its cache doesn't know the settings that a binary was built under
	}
	if selector := os.Getenv("ONEAPI_DEVICE_SELECTOR"); !strings.HasPrefix(selector, "level_zero:") || strings.Contains(selector, ";") {
		variables = append(variables, "ONEAPI_DEVICE_SELECTOR=level_zero:*")
	}
	if os.Getenv("OMP_TARGET_OFFLOAD") == "" { // or a region with no image for the device would run on the host
		variables = append(variables, "OMP_TARGET_OFFLOAD=mandatory")
	}
	if e.check {
		variables = append(variables, settings.Check+"=1")
	}
	if e.strict {
		variables = append(variables, settings.Strict+"=1")
	}
	if e.check || e.strict || values.Check || values.Strict { // the driver has to see each allocation
		variables = append(variables, "UR_L0_DISABLE_USM_ALLOCATOR=1")
	}
	if e.subgroupSize != 0 {
		variables = append(variables, settings.SubgroupSize+"="+strconv.Itoa(e.subgroupSize))
	}
	if bypassed := bypassedLibraries(program, folder, searchPath); len(bypassed) > 0 {
		if strings.Contains(folder, " ") {
			return nil, fmt.Errorf("%s has to be preloaded, which can't be done from a path with a space", bypassed[0])
		}
		variables = append(variables, prepend("LD_PRELOAD", strings.Join(bypassed, ":")))
	}
	return variables, nil
}

// prepend returns the setting of a variable that is a list of paths.
func prepend(name, path string) string {
	if rest := os.Getenv(name); rest != "" { // an empty element would stand for the current folder
		path += ":" + rest
	}
	return name + "=" + path
}

// libraryFolder finds the C libraries, where make install or make build puts them.
func libraryFolder() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	lib := filepath.Join(self, "..", "..", "lib")
	if strings.ContainsAny(lib, ":;,$") {
		return "", fmt.Errorf("the loaders can't be given the path %s, as it has one of the characters : ; , $", lib)
	}
	for _, folder := range []string{filepath.Join(lib, "zeoffload"), lib} {
		if _, err := os.Stat(filepath.Join(folder, driverLibrary)); err == nil {
			return folder, nil
		}
	}
	return "", fmt.Errorf("exec needs zeoffload's libraries, which are not in %s; install it with make install or from its archive", lib)
}

// bypassedLibraries lists those of our libraries in whose place the program would load LLVM's, in spite of the search path.
// A DT_RPATH does that, which conda's toolchains write. Preloading overrides it, but is not done
// for every program, as AddressSanitizer refuses to start after a preloaded library.
func bypassedLibraries(program, folder, searchPath string) (bypassed []string) {
	replaced := []string{"libomptarget.so.22.1", "libLLVMOffload.so.22.1"}
	program, _ = filepath.EvalSymlinks(program) // for the sake of $ORIGIN
	program, _ = filepath.Abs(program)
	list := exec.Command(dynamicLoader(), "--list", program)
	list.Env = append(os.Environ(), searchPath)
	text, _ := list.Output() // it fails for a script or a static program, which have no libraries
	for line := range strings.Lines(string(text)) {
		name, found, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if ours := filepath.Join(folder, name); slices.Contains(replaced, name) && !strings.HasPrefix(found, ours) {
			bypassed = append(bypassed, ours)
		}
	}
	return bypassed
}

// dynamicLoader returns the path of this process's, or "" if it has none.
func dynamicLoader() string {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return ""
	}
	defer func() { _ = self.Close() }() // it was only read
	for _, segment := range self.Progs {
		if segment.Type == elf.PT_INTERP {
			path, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00")
		}
	}
	return ""
}
