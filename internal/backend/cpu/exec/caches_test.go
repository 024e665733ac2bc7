package exec

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestThreadsHaveACacheEachUntilTheMachineHasNoMore(t *testing.T) {
	dir := t.TempDir()
	if got := lastLevelBytes(dir, 2); got != 0 {
		t.Errorf("with no files, it is %d", got)
	}
	for i := range 64 {
		testenv.Check(t, os.MkdirAll(filepath.Join(dir, fmt.Sprint("cpu", i), "cache", "index3"), 0o700))
	}
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "cpu0/cache/index3/size"), []byte("32768K\n"), 0o600))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "cpu0/cache/index3/shared_cpu_map"), []byte("000000ff,000000ff\n"), 0o600))
	for threads, caches := range map[int]uint64{1: 1, 3: 3, 64: 4} {
		if got := lastLevelBytes(dir, threads); got != caches<<25 {
			t.Errorf("%d threads have %d bytes; want %d", threads, got, caches<<25)
		}
	}
}
