package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
)

// delegate runs LLVM's own tool for a job that zeoffload doesn't handle. It looks for the tool where clang
// would: beside clang, and then on the PATH.
func delegate(tool, job string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	folders := filepath.SplitList(os.Getenv("PATH"))
	if clang, err := driver.Caller(); err == nil {
		folders = append([]string{filepath.Dir(clang)}, folders...)
	}
	for _, folder := range folders {
		path, err := filepath.EvalSymlinks(filepath.Join(folder, tool))
		if err == nil && path != self && filepath.IsAbs(path) {
			return run(path, args...)
		}
	}
	return fmt.Errorf("%s needs LLVM's %s, which is neither beside clang nor on the PATH", job, tool)
}

func run(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
