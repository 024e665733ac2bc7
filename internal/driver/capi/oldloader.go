package capi

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// firstLoaderForSYCL is the minor version of the release that brought zeInitDrivers.
const firstLoaderForSYCL = 18

var loaderFile = regexp.MustCompile(`(?m)/.*/libze_loader\.so\.1\.(\d+)\.\d+$`)

// checkLoader refuses to start under a loader in which DPC++'s adapter would go on to crash, with any driver.
// It reads the process's mappings, as the loader is in a call and may hold the dynamic loader's lock.
var checkLoader = sync.OnceValue(func() error {
	mappings, _ := os.ReadFile("/proc/self/maps") // without /proc, nothing is known against the loader
	return checkMappedLoader(string(mappings))
})

func checkMappedLoader(mappings string) error {
	loader := loaderFile.FindStringSubmatch(mappings)
	if loader == nil || !strings.Contains(mappings, "/libur_adapter_level_zero") {
		return nil
	}
	if minor, _ := strconv.Atoi(loader[1]); minor >= firstLoaderForSYCL {
		return nil
	}
	return fmt.Errorf("the Level Zero loader %s is too old for SYCL, which needs 1.%d or later\n"+
		"  install one, as with: micromamba create -p ./level-zero -c conda-forge level-zero\n"+
		"  then put its folder, level-zero/lib, on LD_LIBRARY_PATH", loader[0], firstLoaderForSYCL)
}
