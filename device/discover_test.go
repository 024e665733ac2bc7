package device

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDiagnosisFollowsTheRenderNodes(t *testing.T) {
	dir := t.TempDir()
	for _, step := range []struct {
		prepare func() error
		want    string
	}{
		{func() error { return nil }, "has no render node"},
		// A folder can't be opened for writing, even by root.
		{func() error { return os.Mkdir(filepath.Join(dir, "renderD128"), 0o700) }, "render group"},
		{func() error { return os.WriteFile(filepath.Join(dir, "renderD129"), nil, 0o600) }, "install intel-opencl-icd"},
	} {
		if err := step.prepare(); err != nil {
			t.Fatal(err)
		}
		if got := diagnose(dir); !strings.Contains(got, step.want) {
			t.Errorf("got %q; want %q", got, step.want)
		}
	}
}
