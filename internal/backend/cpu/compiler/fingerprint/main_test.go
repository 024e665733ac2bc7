package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestTheCommittedFingerprintIsCurrent(t *testing.T) {
	want, err := generate("..")
	testenv.Check(t, err)
	got, err := os.ReadFile(filepath.Join("..", output))
	testenv.Check(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s is stale: run `make fingerprint` and commit it", output)
	}
}

func TestTheFingerprintFollowsImportsWhereverTheyAre(t *testing.T) {
	root := t.TempDir()
	write := func(name, text string) {
		name = filepath.Join(root, name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		testenv.Check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	fingerprint := func() string {
		text, err := generate(filepath.Join(root, "compiler"))
		testenv.Check(t, err)
		return string(text)
	}
	write("go.mod", "module m\ngo 1.24\n")
	write("compiler/c.go", `package compiler; import _ "m/far/away/pass"`)
	write("far/away/pass/p.go", "package pass\nimport _ \"embed\"\n//go:embed p.txt\nvar s string")
	write("far/away/pass/p.txt", "")

	for _, change := range []struct {
		file, text string
		counts     bool
	}{
		{"far/away/pass/more.go", "package pass", true},
		{"far/away/pass/p.txt", "embedded", true},
		{"far/away/pass/p_riscv64.go", "package pass", true},
		{"far/away/pass/p_test.go", "package pass", false},
		{"unrelated/u.go", "package unrelated", false},
		{"compiler/" + output, "package compiler", false},
	} {
		before := fingerprint()
		write(change.file, change.text)
		if changed := fingerprint() != before; changed != change.counts {
			t.Errorf("writing %s: the fingerprint changed is %t, want %t", change.file, changed, change.counts)
		}
	}
}
