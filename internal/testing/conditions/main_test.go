package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// check runs the command on a folder that holds one file, in a subfolder.
func check(t *testing.T, name, source string) (status int, output string) {
	t.Helper()
	root := t.TempDir()
	path := filepath.Join(root, "sub", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	status = run([]string{root}, &out)
	return status, out.String()
}

func TestOnlyADeclarationMayComeBeforeACondition(t *testing.T) {
	statements := []string{
		"if %s; ok {}",
		"if ok {} else if %s; ok {}",
		"switch %s; n {}",
		"switch %s; {}",
		"switch %s; v.(type) {}",
		"switch %s; w := v.(type) {}",
		"_ = func() { for { if %s; ok {} } }",
	}
	wantStatus := map[string]int{
		"f()": 1, "n = 1": 1, "n, err = f()": 1, "n += 2": 1, "n++": 1, "n--": 1, "c <- 1": 1, "<-c": 1,
		"n := f()": 0, "n, ok := m[k]": 0, "": 0,
	}
	// Each header takes three lines, so the statement is always on line 5.
	headers := map[string]string{
		"plain.go":      "package p\n\n\n",
		"plain_test.go": "package p\n\n\n",
		"cgo.go":        "package p\n// int n;\nimport \"C\"\n",
		"other.go":      "//go:build plan9\n\npackage p\n",
	}
	for name, header := range headers {
		for _, statement := range statements {
			for init, want := range wantStatus {
				code := fmt.Sprintf(statement, init)
				status, output := check(t, name, header+"func f() {\n"+code+"\n}\n")
				if status != want || strings.Count(output, name+":5:") != want {
					t.Errorf("%s in %s: status %d, want %d; output:\n%s", code, name, status, want, output)
				}
			}
		}
	}
}

func TestALoopMayAssignInItsHeader(t *testing.T) {
	if status, output := check(t, "loop.go", "package p\nfunc f() { for n = 0; n < 3; n++ {} }\n"); status != 0 {
		t.Errorf("status %d; output:\n%s", status, output)
	}
}

func TestWhatCannotBeCheckedFails(t *testing.T) {
	for name, source := range map[string]string{"broken.go": "package p\nfunc {", "notes.txt": "no Go here"} {
		if status, output := check(t, name, source); status != 2 || output == "" {
			t.Errorf("%s: status %d, want 2; output:\n%s", name, status, output)
		}
	}
}
