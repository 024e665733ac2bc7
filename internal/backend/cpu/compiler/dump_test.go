package compiler

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func build(t *testing.T, in Input) *Binary {
	t.Helper()
	b, err := Build(in)
	testenv.Check(t, err)
	return b
}

// onlyEntry returns the path of the one entry of a folder.
func onlyEntry(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		t.Fatalf("%s has %v (%v); want one entry", dir, entries, err)
	}
	return filepath.Join(dir, entries[0].Name())
}

func TestADumpIsWrittenDespiteTheCacheAndChangesNoByteOfTheBinary(t *testing.T) {
	// The first has source lines and vectors, and the second has several C files.
	for _, fixture := range []string{"lines/faults.O0.spv", "programs/objects.O2.spv"} {
		t.Setenv(settings.DumpDir, "")
		source := Input{Code: testenv.Fixture(t, fixture)}
		plain := build(t, source)
		if notes := build(t, source).Notes; !slices.Contains(notes, "loaded from the cache") {
			t.Fatalf("the second build says %q", notes)
		}
		for _, in := range []Input{source, {Code: plain.Data, Native: true}} {
			dir := t.TempDir()
			t.Setenv(settings.DumpDir, dir)
			watched := build(t, in)
			if !bytes.Equal(watched.Data, plain.Data) {
				t.Errorf("%s builds differently with a dump", fixture)
			}
			dir = onlyEntry(t, dir)
			if watched.Notes[0] != "the IR and the C are in "+dir {
				t.Errorf("the log is %q", watched.Notes)
			}
			if steps := readFile(t, dir, "02-optimize.steps"); !strings.Contains(steps, "; after simplify-cfg, which") {
				t.Errorf("the steps are:\n%.200s", steps)
			}
		}
	}
}

func TestTheDumpHasTheCAndTheFlagsThatAreCompiledWithoutIt(t *testing.T) {
	cc, err := findCompiler()
	testenv.Check(t, err)
	// This compiler records each of its runs that reads C.
	tools, seen := t.TempDir(), t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
case "$*" in *"-x c -"*) echo "$*" >%[1]q/$$.flags; tee %[1]q/$$.c | %[2]q "$@"; exit; esac
exec %[2]q "$@"
`, seen, cc.path)
	testenv.Check(t, os.WriteFile(filepath.Join(tools, "cc"), []byte(script), 0o700))
	t.Setenv(settings.CC, filepath.Join(tools, "cc"))
	compilations := func(dir string) (all []string) {
		paths, _ := filepath.Glob(filepath.Join(dir, "*.c"))
		for _, path := range paths {
			flags, _, _ := strings.Cut(readFile(t, strings.TrimSuffix(path, ".c")+".flags"), " -x c -")
			all = append(all, strings.TrimSpace(flags)+readFile(t, path))
		}
		slices.Sort(all)
		return all
	}

	in := Input{Code: testenv.Fixture(t, "programs/objects.O2.spv")}
	build(t, in)
	compiled := compilations(seen)
	dir := t.TempDir()
	t.Setenv(settings.DumpDir, dir)
	build(t, in)
	if kept := compilations(onlyEntry(t, dir)); len(compiled) < 2 || !slices.Equal(kept, compiled) {
		t.Errorf("the dump's %d files differ from the %d that were compiled", len(kept), len(compiled))
	}
}

func TestABuildForADebuggerKeepsItsOwnCAndCanBeDumpedToo(t *testing.T) {
	debug, dumps := t.TempDir(), t.TempDir()
	t.Setenv(settings.DebugDir, debug)
	t.Setenv(settings.DumpDir, dumps)
	build(t, Input{Code: testenv.Fixture(t, "lines/faults.O0.spv")})
	dir := onlyEntry(t, dumps)
	if readFile(t, onlyEntry(t, debug)) != readFile(t, dir, "file-0.c") {
		t.Error("the debugger's C is not what was compiled")
	}
	if flags := readFile(t, dir, "file-0.flags"); !strings.Contains(flags, " -g -O0") {
		t.Errorf("the flags are %s", flags)
	}
}

func TestAFolderThatCannotBeWrittenFailsTheBuild(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testenv.Check(t, os.WriteFile(file, nil, 0o600))
	t.Setenv(settings.DumpDir, file)
	_, err := Build(Input{Code: testenv.Fixture(t, "images/hello.spv")})
	if err == nil || !strings.Contains(err.Error(), settings.DumpDir) {
		t.Errorf("got %v", err)
	}
}
