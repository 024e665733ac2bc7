package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestTheGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate("../table")
	testenv.Check(t, err)
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("..", name))
		testenv.Check(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("internal/ze/%s is stale: run `go generate ./internal/ze`", name)
		}
	}
}

// edited returns a copy of the table's folder in which one piece of text is replaced.
func edited(t *testing.T, file, old, replacement string) string {
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS("../table")))
	text, err := os.ReadFile(filepath.Join(dir, file))
	testenv.Check(t, err)
	if !bytes.Contains(text, []byte(old)) {
		t.Fatalf("%s has no %q", file, old)
	}
	text = bytes.Replace(text, []byte(old), []byte(replacement), 1)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, file), text, 0o600))
	return dir
}

func TestAMalformedRowIsNamed(t *testing.T) {
	for replacement, want := range map[string]string{
		"zeFenceReset(fence fense_handle)": `zeFenceReset: fence has the type "fense_handle"`,
		"zeFenceReset(fence fence_handle":  "expected a call such as",
		"skip some":                        "calls.txt:",
	} {
		_, err := generate(edited(t, "calls.txt", "zeFenceReset(fence fence_handle)", replacement))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", replacement, err, want)
		}
	}
}

func TestARowThatDiffersFromTheHeaderDoesNotCompile(t *testing.T) {
	for _, mistake := range []struct{ file, old, replacement, named string }{
		{"calls.txt", "(fence fence_handle, timeout u64)", "(fence fence_handle, timeout u32)", "zeFenceHostSynchronize"},
		{"types.txt", "kernelStart u64", "kernelStart u32", "kernelStart"},
		{"types.txt", "0x7ffffffe", "0x7ffffffd", "ZE_RESULT_ERROR_UNKNOWN"},
	} {
		files, err := generate(edited(t, mistake.file, mistake.old, mistake.replacement))
		testenv.Check(t, err)
		compile := exec.Command("gcc", "-fsyntax-only", "-xc", "-")
		compile.Stdin = bytes.NewReader(files["header_gen.c"])
		out, err := compile.CombinedOutput()
		if err == nil || !strings.Contains(string(out), "differs from the header") || !strings.Contains(string(out), mistake.named) {
			t.Errorf("with %q, gcc ended with %v:\n%s", mistake.replacement, err, out)
		}
	}
}

func TestTheDriverHasEveryCallOfTheVersionThatItReports(t *testing.T) {
	const reported = 14 // backendtest checks this
	a, err := readAPI("../table")
	testenv.Check(t, err)
	isExtension := regexp.MustCompile(`^ze[st]|Exp|Ext$|RTAS|Graph|^zeMemGetPitchFor2dImage$`).MatchString // the last is of bindless images
	for _, table := range a.tables {
		for i, s := range table.slots {
			isServed := slices.ContainsFunc(a.servedCalls(), func(c *call) bool { return c.name == s.name })
			if s.minor <= reported && !isServed && !isExtension(table.getter) && !isExtension(s.name) {
				t.Errorf("slot %d of %s, %q, came with API 1.%d, and is not served", i, table.getter, s.name, s.minor)
			}
		}
	}
}
