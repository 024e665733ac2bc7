package image_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// run runs a tool in a folder.
func run(t *testing.T, dir, tool string, args ...string) {
	t.Helper()
	cmd := exec.Command(tool, args...)
	cmd.Dir = dir
	if log, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, log)
	}
}

func TestAnArchiveYieldsTheImagesOfItsMembers(t *testing.T) {
	dir := t.TempDir()
	var names []string
	for _, m := range []part{
		{"notes.txt", []byte("odd")},
		{"order.o", testenv.Fixture(t, "images/order.host.o")},
		{"host.o", hostWith()},
		{"a-name-too-long-for-the-header.spv", kernelNamed("raw")},
		{"twice.o", testenv.Fixture(t, "images/twice.hip.o")},
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, m.name), m.data, 0o600))
		names = append(names, m.name)
	}
	for _, flags := range []string{"rcs", "rcsT"} {
		run(t, dir, "ar", append([]string{flags, flags + ".a"}, names...)...)
		images, err := image.ReadFile(filepath.Join(dir, flags+".a"))
		testenv.Check(t, err)
		var members []string
		for _, img := range images {
			members = append(members, img.Member)
		}
		equal(t, flags, []string{names[1], names[3], names[4]}, members)
		equal(t, flags, []string{"scale", "spirv$device$init", "spirv$device$fini", "raw", "twice"}, kernelNames(images...))
		equal(t, flags, []string{"archive member order.o", ".llvm.offloading of x86_64 object", "OffloadBinary v1"}, images[0].Containers)
	}
}

func TestAThinArchiveMayNameFilesFarLargerThanItself(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "big.spv"), append(kernelNamed("k"), make([]byte, 1<<20)...), 0o600))
	run(t, dir, "ar", "rcT", "thin.a", "big.spv")
	images, err := image.ReadFile(filepath.Join(dir, "thin.a"))
	testenv.Check(t, err)
	equal(t, "kernels", []string{"k"}, kernelNames(images...))
}

func TestOnlyAFileThatIsAThinArchiveOpensOthers(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "k.spv"), kernelNamed("k"), 0o600))
	run(t, dir, "ar", "rcT", "thin.a", "k.spv")
	thin, err := os.ReadFile(filepath.Join(dir, "thin.a"))
	testenv.Check(t, err)
	t.Chdir(dir)
	refuses(t, thin, "a thin archive, which only names its members (open it by its path")

	testenv.Check(t, os.WriteFile("outer.a", library(part{"thin.a", thin}, part{"own.spv", kernelNamed("own")}), 0o600))
	images, err := image.ReadFile("outer.a")
	testenv.Check(t, err)
	equal(t, "kernels", []string{"own"}, kernelNames(images...))
}

func TestMemberIsTheInnermostArchives(t *testing.T) {
	inner := library(part{"k.spv", kernelNamed("k")})
	equal(t, "nested", "k.spv", parse(t, library(part{"inner.a", inner}))[0].Member)
	equal(t, "no archive", "", parse(t, hipBundle("k"))[0].Member)
}

func TestADamagedMemberIsNamed(t *testing.T) {
	refuses(t, library(part{"a.spv", kernelNamed("a")}, part{"b.spv", kernelNamed("b")[:30]}), `archive member "b.spv": truncated SPIR-V`)
}
