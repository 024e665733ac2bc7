package driver

// go install and go tool build the command alone, without the plugin for clang. zeoffload gen is run that way,
// and always where there is a go command. So it builds the plugin from the module's sources. Go's build cache
// leaves only the link to be done again.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

const modulePath = "github.com/zeoffload/zeoffload"

// Compiler compiles device code, and doesn't link it.
type Compiler struct{ clang, folder string }

// NewCompiler finds clang and zeoffload's plugin for it. If the plugin is not installed, it is built in scratch.
func NewCompiler(scratch string) (Compiler, error) {
	clang, err := Find()
	if err != nil {
		return Compiler{}, err
	}
	folder, err := configFolder()
	if err == nil {
		return Compiler{clang, folder}, nil
	}
	folder = filepath.Join(scratch, "clang")
	if err := buildPlugin(folder); err != nil {
		return Compiler{}, fmt.Errorf("zeoffload's plugin for clang is not installed, and building it failed: %w", err)
	}
	return Compiler{clang, folder}, nil
}

// Run is like the function Run.
func (c Compiler) Run(language Language, args []string) error {
	return job{ctx: context.Background(), clang: c.clang, language: language, folder: c.folder}.runForUser(args)
}

// buildPlugin puts the plugin and clang's configuration files in a new folder.
func buildPlugin(folder string) error {
	sources, err := findSources()
	if err != nil {
		return err
	}
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(sources, "cmd", "zeoffload-clang-tools", "config"))); err != nil {
		return err
	}
	output, err := filepath.Abs(filepath.Join(folder, "libzeoffload_clang.so"))
	if err != nil {
		return err
	}
	// Without symbols, the link takes much less time.
	build := exec.Command("go", "build", "-C", sources, "-mod=readonly", "-buildvcs=false", "-buildmode=c-shared", "-ldflags=-s",
		"-o", output, "./cmd/libzeoffload_clang")
	// The user's settings may be for a cross-build, or for a workspace that lacks this module.
	build.Env = append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "CGO_ENABLED=1", "GOWORK=off")
	_, err = outputOf(build)
	return err
}

// findSources returns the folder of zeoffload's module. That is the one which the current module requires, or
// else the release that this command was built from.
func findSources() (string, error) {
	folder, err := moduleFolder(exec.Command("go", "list", "-m", "-json", modulePath))
	version := ownVersion()
	if folder != "" || errors.Is(err, exec.ErrNotFound) {
		return folder, err
	}
	if version == "" {
		return "", fmt.Errorf("the sources of %s can't be found; run go get -tool %[1]s/cmd/zeoffload in your module", modulePath)
	}
	return moduleFolder(exec.Command("go", "mod", "download", "-json", modulePath+"@"+version))
}

// ownVersion returns the version of zeoffload's module in this program, or "" if it has none.
func ownVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == modulePath && m.Replace == nil && strings.HasPrefix(m.Version, "v") && !strings.HasSuffix(m.Version, "+dirty") {
			return m.Version
		}
	}
	return ""
}

// moduleFolder runs a go command that describes a module in JSON. The folder is "" if the module is vendored.
func moduleFolder(cmd *exec.Cmd) (string, error) {
	text, err := outputOf(cmd)
	var module struct{ Dir, Error string }
	if json.Unmarshal(text, &module) == nil && module.Error != "" {
		return "", errors.New(module.Error)
	}
	return module.Dir, err
}

// outputOf puts a failed command's diagnostics in the error.
func outputOf(cmd *exec.Cmd) ([]byte, error) {
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return text, fmt.Errorf("go %s: %s", cmd.Args[1], strings.TrimSpace(string(exit.Stderr)))
	}
	return text, err
}
