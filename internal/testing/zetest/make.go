package zetest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// linkedByGo gives the files that go build links for each of the Makefile's libraries.
var linkedByGo = map[string][]string{
	"libzeoffload.so":   {"libzeoffload.so"},
	"libLLVMOffload.so": {"libzeoffload.so"},
	"libomptarget.so":   {"libzeoffload.so", "clang/libzeoffload_clang.so", "clang/zeoffload-clang-tools"},
	"clang":             {"clang/libzeoffload_clang.so", "clang/zeoffload-clang-tools"},
}

// Make builds libraries, such as "libze_cpu.so", in a new folder and returns it.
//
// A link takes seconds, so the folder starts with copies of what is in the repository's lib. go build replaces any that is stale.
func Make(t testing.TB, libraries ...string) string {
	t.Helper()
	folder := t.TempDir()
	args := []string{"-s", "-C", testenv.Path(), "LIB=" + folder}
	for _, library := range libraries {
		args = append(args, filepath.Join(folder, library))
		for _, name := range linkedByGo[library] {
			copyIfBuilt(t, testenv.Path("lib", name), filepath.Join(folder, name))
		}
	}
	mustRun(t, "make", args...)
	return folder
}

// copyIfBuilt has another process write the file. If this one did, a child that it forks
// meanwhile could inherit the open file, and running that would fail with ETXTBSY.
func copyIfBuilt(t testing.TB, from, to string) {
	t.Helper()
	if _, err := os.Stat(from); !errors.Is(err, fs.ErrNotExist) {
		mustRun(t, "install", "-D", from, to)
	}
}

func mustRun(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}
