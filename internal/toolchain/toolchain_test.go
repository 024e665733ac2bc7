// Package toolchain holds the tests that build whole programs with zeoffload cc and run them.
// Most scripts in testdata run once with each clang.
package toolchain

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/clang"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/internal/testing/zetest"
)

var thorough = flag.Bool("thorough", false, "run every script with each clang")

// ofOurTools are the scripts that test zeoffload's commands and its linking, and not what a release of clang emits.
var ofOurTools = []string{"commands.txtar", "libraries.txtar", "sources.txtar"}

// scriptsFor returns the scripts to run with a compiler. Unless the run is thorough, those of our tools get only the newest.
func scriptsFor(t *testing.T, compiler clang.Compiler) []string {
	scripts, err := filepath.Glob("testdata/*.txtar")
	testenv.Check(t, err)
	if *thorough || compiler.Name == clang.V23.Name || clang.V23.Find() != nil {
		return scripts
	}
	return slices.DeleteFunc(scripts, func(path string) bool { return slices.Contains(ofOurTools, filepath.Base(path)) })
}

// buildTree returns a folder with bin and lib, as make build leaves them.
func buildTree(t *testing.T) string {
	tree := t.TempDir()
	testenv.Check(t, os.Rename(zetest.Make(t, "libomptarget.so"), filepath.Join(tree, "lib")))
	build := exec.Command("go", "build", "-ldflags=-w", "-o", filepath.Join(tree, "bin", "zeoffload"), testenv.Path("cmd", "zeoffload"))
	if log, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	return tree
}

func TestScripts(t *testing.T) {
	tree := buildTree(t)
	for _, compiler := range []clang.Compiler{clang.V22, clang.V23} {
		t.Run(compiler.Name, func(t *testing.T) {
			for _, program := range []string{compiler.Path(), "g++", "cmake", "pkg-config"} {
				if _, err := exec.LookPath(program); err != nil {
					testenv.Missing(t, program)
				}
			}
			settings := []string{
				"PATH=" + filepath.Join(tree, "bin") + ":" + os.Getenv("PATH"), "TREE=" + tree, "ROOT=" + testenv.Path(),
				"ZEOFFLOAD_CLANG=" + compiler.Path(), "OMP_TARGET_OFFLOAD=mandatory", settings.CacheDir + "=" + t.TempDir(),
				"ZE_AFFINITY_MASK=99", // a machine's own GPU would be device 0
			}
			testscript.Run(t, testscript.Params{
				Files: scriptsFor(t, compiler),
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, settings...)
					return os.WriteFile(filepath.Join(env.WorkDir, "say.h"), []byte(sayHeader), 0o600)
				},
				Condition: func(name string) (bool, error) { return name == compiler.Name, nil },
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"like-host": likeHost,
					"intel-gpu": func(ts *testscript.TestScript, _ bool, _ []string) {
						ts.Setenv("ZE_AFFINITY_MASK", "0")
						for _, setting := range zetest.NoHardware(t) {
							name, value, _ := strings.Cut(setting, "=")
							ts.Setenv(name, value)
						}
					},
				},
			})
		})
	}
}

// sayHeader defines SAY, which prints only from the device's copy of an object. When g++ builds the same
// program without OpenMP, SAY prints from the host's copy instead, which gives the expected output.
const sayHeader = `#pragma once
#include <stdio.h>
#if defined(__SPIRV__) || !defined(_OPENMP)
#define SAY(...) printf(__VA_ARGS__)
#else
#define SAY(...) (void)0
#endif
`

// likeHost is a script command that takes clang's arguments. It builds a program with them both for the device
// and with g++, and compares the two outputs. It leaves the output in the file "printed".
func likeHost(ts *testscript.TestScript, _ bool, args []string) {
	printed := func(compiler ...string) string {
		ts.Check(ts.Exec(compiler[0], append(append(compiler[1:], args...), "-o", "program")...))
		ts.Check(ts.Exec("sh", "-c", "./program >printed"))
		return ts.ReadFile("printed")
	}
	want := printed("g++", "-w", "-std=c++17")
	got := printed("zeoffload", "c++", "-Wall", "-Werror")
	if got != want || want == "" {
		ts.Fatalf("the output differs (-host +device):\n%s", cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")))
	}
}
