package device

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeoffload/zeoffload/internal/ze"
)

// machine is what diagnose inspects to explain why the loader found no device.
type machine struct {
	nodes string // the folder of the kernel's DRM render nodes
	sysfs string // the folder that describes those nodes
	load  func(library string) error
}

var thisMachine = machine{"/dev/dri", "/sys/class/drm", func(library string) error {
	_, err := ze.OpenLibrary(library)
	return err
}}

const (
	intel       = 0x8086 // Intel's PCI vendor id
	intelDriver = "libze_intel_gpu.so.1"
)

// diagnose says why there is no GPU, and what to do.
func (m machine) diagnose() string {
	var masked string
	if mask := os.Getenv("ZE_AFFINITY_MASK"); mask != "" {
		masked = fmt.Sprintf("ZE_AFFINITY_MASK is %q, which may hide every device; unset it", mask)
	}
	if named := os.Getenv("ZE_ENABLE_ALT_DRIVERS"); named != "" {
		for library := range strings.SplitSeq(named, ",") {
			if err := m.load(library); err != nil {
				return fmt.Sprintf("a driver in ZE_ENABLE_ALT_DRIVERS doesn't load: %v; correct or unset it", err)
			}
		}
		return cmp.Or(masked, "the drivers in ZE_ENABLE_ALT_DRIVERS offer no device; unset it to use the system's")
	}
	if problem := m.diagnoseNodes(); problem != "" {
		return problem
	}
	if problem := m.diagnoseDriver(); problem != "" {
		return problem
	}
	return cmp.Or(masked,
		"Intel's driver failed to start on this machine's GPU; it may be older than the GPU, so install a newer intel-opencl-icd or libze-intel-gpu1")
}

// diagnoseNodes returns "" if this user can open the render node of an Intel GPU.
func (m machine) diagnoseNodes() string {
	nodes, _ := filepath.Glob(filepath.Join(m.nodes, "renderD*")) // the pattern is well-formed
	if len(nodes) == 0 {
		return "this machine shows no GPU: " + m.nodes + " has no render node; in a container, pass that folder in"
	}
	problem := "none of this machine's GPUs is Intel's; name another vendor's Level Zero driver in ZE_ENABLE_ALT_DRIVERS"
	for _, node := range nodes {
		vendor, err := os.ReadFile(filepath.Join(m.sysfs, filepath.Base(node), "device", "vendor"))
		if err == nil && strings.TrimSpace(string(vendor)) != fmt.Sprintf("%#x", intel) {
			continue
		}
		f, err := os.OpenFile(node, os.O_RDWR, 0)
		if err == nil {
			f.Close()
			return ""
		}
		problem = fmt.Sprintf("%v; add this user to the render group, and log in again", err)
	}
	return problem
}

// diagnoseDriver returns "" if Intel's driver can be loaded.
func (m machine) diagnoseDriver() string {
	if err := m.load(intelDriver); err != nil {
		return fmt.Sprintf("Intel's Level Zero driver is not installed (%v); install intel-opencl-icd on Debian 12, or libze-intel-gpu1", err)
	}
	return ""
}
