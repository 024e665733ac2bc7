package compiler

import (
	"strings"

	"golang.org/x/sys/cpu"
)

// readFeatures names, as C compilers do, the extensions that they use unasked.
func readFeatures() []string {
	a := &cpu.ARM64
	return present(map[string]bool{"lse": a.HasATOMICS, "fp16": a.HasFPHP && a.HasASIMDHP, "dotprod": a.HasASIMDDP, "sve": a.HasSVE})
}

func processorFlags() []string {
	return []string{strings.Join(append([]string{"-march=armv8-a"}, features()...), "+"), "-mtune=native"}
}
