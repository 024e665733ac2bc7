package device

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDiagnosisNamesTheFirstObstacle(t *testing.T) {
	t.Setenv("ZE_AFFINITY_MASK", "")
	t.Setenv("ZE_ENABLE_ALT_DRIVERS", "")
	installed := map[string]bool{}
	m := machine{t.TempDir(), t.TempDir(), func(library string) error {
		if !installed[library] {
			return errors.New(library + ": no such file")
		}
		return nil
	}}
	gpu := func(node, vendor string) error {
		dir := filepath.Join(m.sysfs, node, "device")
		return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/vendor", []byte(vendor+"\n"), 0o600),
			os.WriteFile(filepath.Join(m.nodes, node), nil, 0o600))
	}
	install := func(library string) func() error {
		return func() error {
			installed[library] = true
			return nil
		}
	}
	setenv := func(name, value string) func() error {
		return func() error {
			t.Setenv(name, value)
			return nil
		}
	}
	// The changes add up, so each step leads to the next obstacle.
	for _, step := range []struct {
		prepare func() error
		want    string
	}{
		{func() error { return nil }, "has no render node"},
		{func() error { return gpu("renderD127", "0x10de") }, "none of this machine's GPUs is Intel's"},
		// A folder can't be opened for writing, even by root.
		{func() error { return os.Mkdir(filepath.Join(m.nodes, "renderD128"), 0o700) }, "render group"},
		{func() error { return gpu("renderD129", "0x8086") }, "install intel-opencl-icd"},
		{install(intelDriver), "failed to start"},
		{setenv("ZE_AFFINITY_MASK", "7"), `ZE_AFFINITY_MASK is "7"`},
		{setenv("ZE_ENABLE_ALT_DRIVERS", intelDriver+",typo.so"), "doesn't load: typo.so"},
	} {
		if err := step.prepare(); err != nil {
			t.Fatal(err)
		}
		if got := m.diagnose(); !strings.Contains(got, step.want) {
			t.Errorf("got %q; want %q", got, step.want)
		}
	}
}
