package tempdir

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestTheFolderGoesHoweverTheToolEnds(t *testing.T) {
	const variable = "TEMPDIR_TEST_ENDING"
	if ending := os.Getenv(variable); ending != "" {
		path, remove, err := New("test-")
		testenv.Check(t, err)
		testenv.Check(t, os.WriteFile(filepath.Join(path, "partial"), nil, 0o600))
		if ending == "signal: killed" {
			testenv.Check(t, syscall.Kill(-os.Getpid(), syscall.SIGKILL))
		}
		testenv.Check(t, remove())
		return
	}
	for _, ending := range []string{"exit status 0", "signal: killed"} {
		temporary := t.TempDir()
		tool := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		tool.Env = append(os.Environ(), "TMPDIR="+temporary, variable+"="+ending)
		tool.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		out, err := tool.CombinedOutput()
		if tool.ProcessState.String() != ending {
			t.Errorf("the tool ended with %v, want %s\n%s", err, ending, out)
		}
		if files, err := os.ReadDir(temporary); err != nil || len(files) > 0 {
			t.Errorf("after %s, TMPDIR holds %v (%v)", ending, files, err)
		}
	}
}
