package compiler

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/staticlink"
)

//go:generate go run ./fingerprint

// thisTarget identifies this very compiler and this model of processor.
var thisTarget = sync.OnceValue(func() cache.Key {
	parts := [][]byte{[]byte(fingerprint), []byte(runtime.GOARCH), fmt.Append(nil, features(), staticlink.IsStatic())}
	for _, field := range []string{"vendor_id", "cpu family", "model", "CPU implementer", "CPU part"} {
		parts = append(parts, []byte(Processor()[field]))
	}
	return cache.KeyOf(parts...)
})

// features are what this process can execute. Neither /proc/cpuinfo nor the C compiler's
// -march=native can say: under valgrind or an emulator, they describe the real processor.
var features = sync.OnceValue(readFeatures)

func hasFeatures(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(features(), name) })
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
