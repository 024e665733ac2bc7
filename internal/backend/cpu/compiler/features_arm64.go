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

// baselineFlags allow no extension, even if the C compiler was configured to use some by default.
var baselineFlags = featureFlags(nil)

func featureFlags(features []string) []string {
	return []string{strings.Join(append([]string{"-march=armv8-a"}, features...), "+")}
}

// levels has one entry, as kernels use 128-bit vectors on every arm64 processor.
var levels = []level{{"armv8-a", nil}}
