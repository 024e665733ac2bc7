package exec

/*
static int is_amd(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_is("amd");
#else
  return 0;
#endif
}
*/
import "C"

import (
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// cacheLines is the ir.CacheLines of every launch. It is zero unless the processor is AMD's. There a store that bypasses
// the caches is faster even from one core, and the locked instructions that end a launch or a fence make it visible.
var cacheLines = sync.OnceValue(func() uint64 {
	if C.is_amd() == 0 {
		return 0
	}
	return lastLevelBytes("/sys/devices/system/cpu", Workers()) / 64
})

// lastLevelBytes returns the most third-level cache that so many threads can have between them, or zero if Linux doesn't say.
func lastLevelBytes(dir string, threads int) uint64 {
	size, _ := os.ReadFile(filepath.Join(dir, "cpu0/cache/index3/size"))
	mask, _ := os.ReadFile(filepath.Join(dir, "cpu0/cache/index3/shared_cpu_map"))
	processors, _ := filepath.Glob(filepath.Join(dir, "cpu[0-9]*"))
	var kibibytes uint64
	sharers := 0
	for word := range strings.SplitSeq(strings.TrimSpace(string(mask)), ",") {
		n, _ := strconv.ParseUint(word, 16, 32)
		sharers += bits.OnesCount64(n)
	}
	if _, err := fmt.Sscanf(string(size), "%dK", &kibibytes); err != nil || sharers == 0 {
		return 0
	}
	return kibibytes << 10 * uint64(min(threads, (len(processors)+sharers-1)/sharers))
}
