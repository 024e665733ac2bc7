package subprocess

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func wantEmpty(t *testing.T, folder string) {
	t.Helper()
	if files, err := os.ReadDir(folder); err != nil || len(files) > 0 {
		t.Errorf("TMPDIR holds %v (%v)", files, err)
	}
}

func TestAToolGetsItsInputsAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("LD_PRELOAD", "for the program alone")
	cmd := New("/bin/sh", "-c", `mkdir -p "$TMPDIR/a/b"; touch "$TMPDIR/a/b/c"; cat - "$0" >"$1"; echo out$LD_PRELOAD; echo error >&2`)
	cmd.Stdin = []byte("first ")
	cmd.Args = append(cmd.Args, cmd.Input("in", []byte("second")), cmd.Output("out"))
	output, log, err := cmd.Run()
	if string(output) != "first second" || string(log) != "out\nerror\n" || err != nil {
		t.Errorf("got %q, the log %q and %v", output, log, err)
	}
	wantEmpty(t, temporary)
}

func TestEachFailureIsNamed(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	commands := map[string]*Command{
		"exit status 3":                              New("/bin/sh", "-c", "exit 3"),
		"signal: terminated":                         New("/bin/sh", "-c", "kill $$"),
		"start it: no such file or directory":        New("/no/such/tool"),
		"read its output: no such file or directory": New("/bin/sh", "-c", ":"),
	}
	t.Setenv("TMPDIR", "/no/such/folder")
	commands["make a folder for it in TMPDIR: no such file or directory"] = New("/bin/sh", "-c", ":")
	for want, cmd := range commands {
		cmd.Output("out")
		if _, _, err := cmd.Run(); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantEmpty(t, temporary)
}

func TestRunningOutOfDescriptorsIsReportedAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var usual syscall.Rlimit
	testenv.Check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	for limit := uint64(8); limit < 32; limit++ {
		cmd := New("/bin/true")
		cmd.Input("in", []byte("text"))
		testenv.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
		_, _, err := cmd.Run()
		testenv.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual))
		if err != nil && !errors.Is(err, syscall.EMFILE) {
			t.Errorf("with a limit of %d: %v", limit, err)
		}
	}
	wantEmpty(t, temporary)
}

func TestAKilledProgramLeavesNoToolAndNoFile(t *testing.T) {
	const variable = "SUBPROCESS_TEST_PID_FILE"
	if os.Getenv(variable) != "" {
		_, _, err := New("/bin/sh", "-c", `touch "$TMPDIR/partial"; sleep 600 & echo $! >"$`+variable+`"; wait`).Run()
		t.Fatalf("the tool ended with %v", err)
	}
	temporary, pidFile := t.TempDir(), filepath.Join(t.TempDir(), "pid")
	program := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	program.Env = append(os.Environ(), "TMPDIR="+temporary, variable+"="+pidFile)
	program.Stderr = new(strings.Builder)
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Check(t, program.Start())
	tool := 0
	for start := time.Now(); tool == 0 && time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		text, _ := os.ReadFile(pidFile) // until it is written
		tool, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	testenv.Check(t, syscall.Kill(-program.Process.Pid, syscall.SIGKILL))
	if err := program.Wait(); err == nil || tool == 0 {
		t.Fatalf("the program ended with %v, and its tool's child was %d", err, tool)
	}
	wantEmpty(t, temporary)
	if err := syscall.Kill(tool, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the tool's child is still there (%v)", err)
	}
}
