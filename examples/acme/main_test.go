package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestItBuildsAsAModuleOfItsOwnAndRuns(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS(".")))
	testenv.Check(t, os.Remove(filepath.Join(dir, "main_test.go")))
	// Copy this module's requirements, because go mod tidy would need the network.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(testenv.Path(name))
		testenv.Check(t, err)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	run := func(name string, args ...string) (string, error) {
		cmd := exec.Command(name, args...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	const ours = "github.com/zeoffload/zeoffload"
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/acme", "-require=" + ours + "@v0.0.0", "-replace=" + ours + "=" + testenv.Path()},
		{"build", "-o", "acme", "."},
	} {
		if out, err := run("go", args...); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, out)
		}
	}
	survey := func(channels string) (string, error) {
		return run("./acme", "run", "kernels/survey.spv", "--device", "cpu", "--kernel", "survey", "--groups", channels, "--arg", "i32["+channels+"]")
	}
	if out, err := survey("4"); err != nil || out != "kernel arg0 = 17 18 19 20\nacme: launches: 1\n" {
		t.Errorf("with 4 channels: %v\n%s", err, out)
	}
	if out, err := survey("5"); err == nil || !strings.Contains(out, `the import "acme_sensor" failed: there are only 4 channels`) {
		t.Errorf("with 5 channels: %v\n%s", err, out)
	}
}
