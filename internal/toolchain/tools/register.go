package tools

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
)

//go:embed register.c.in
var registerSource string

// registration compiles a host object that contains an image and registers it with libomptarget. It returns the
// object's path.
func registration(scratch, triple string, code []byte) (object string, err error) {
	clang, err := driver.Caller()
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(scratch, "image"), offloadBinary(code, "spirv64-intel", "generic"), 0o600); err != nil {
		return "", err
	}
	cmd := exec.Command(clang, "--no-default-config", "--target="+triple, "-O1", "-fPIC", "-fno-ident", "-c", "-o", "register.o",
		fmt.Sprint("-DCODE_OFFSET=", codeOffset), fmt.Sprint("-DCODE_SIZE=", len(code)), "-x", "c", "-")
	cmd.Dir = scratch
	cmd.Stdin = strings.NewReader(registerSource)
	cmd.Stderr = os.Stderr
	return filepath.Join(scratch, "register.o"), cmd.Run()
}
