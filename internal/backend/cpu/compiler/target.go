package compiler

import (
	"bufio"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/support/cache"
)

//go:generate go run ./fingerprint

// thisModel identifies this model of processor.
var thisModel = sync.OnceValue(func() cache.Key {
	var parts [][]byte
	for _, field := range []string{"vendor_id", "cpu family", "model", "CPU implementer", "CPU part"} {
		parts = append(parts, []byte(Processor()[field]))
	}
	return cache.KeyOf(parts...)
})

// features are what this process can execute. Neither /proc/cpuinfo nor the C compiler's
// -march=native can say: under valgrind or an emulator, they describe the real processor.
var features = sync.OnceValue(readFeatures)

func includes(features []string, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(features, name) })
}

// widestVectors returns the width in bits of the vectors that kernels can use with these features.
func widestVectors(features []string) int {
	switch {
	case includes(features, "avx512f", "avx512vl", "avx512bw", "avx512dq", "bmi2"):
		return 512
	case includes(features, "avx2", "fma"):
		return 256
	}
	return 128
}

// present returns the names that are true, in order.
func present(all map[string]bool) (names []string) {
	for name, has := range all {
		if has {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Processor returns the fields of the first processor in /proc/cpuinfo.
var Processor = sync.OnceValue(func() map[string]string {
	fields := map[string]string{}
	f, err := os.Open("/proc/cpuinfo")
	if err != nil {
		return fields
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan() && lines.Text() != ""; {
		name, value, _ := strings.Cut(lines.Text(), ":")
		fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return fields
})
