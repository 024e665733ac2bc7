// Package driver implements zeoffload cc and zeoffload c++. It finds a suitable clang, and runs it with
// zeoffload's configuration files added:
//
//	zeoffload cc -O2 a.c   =>   clang --config=…/openmp.cfg --config=…/openmp-link.cfg -O2 a.c
//
// The flags themselves are in those files, so that pkg-config and CMake can pass the same ones.
package driver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// ClangVariable is the environment variable that names the clang to use.
const ClangVariable = "ZEOFFLOAD_CLANG"

// The versions of clang that the plugin supports. A later version is used only if neither is found.
const oldest, newest = 22, 23

const whatToInstall = "install clang 22 (on Debian, apt-get install clang-22 libomp-22-dev) " +
	"or 23 (micromamba create -p clang23 -c conda-forge clangxx=23 llvm-openmp=23), and put it on the PATH or in " + ClangVariable

var clangName = regexp.MustCompile(`^clang(?:-(\d+))?$`)

// Find returns the clang that the environment names, or else the newest suitable one on the PATH.
func Find() (string, error) {
	if name := os.Getenv(ClangVariable); name != "" {
		return named(name)
	}
	best := ""
	bestRank := 0
	tooOld := ""
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(folder) // a folder on the PATH needn't exist
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if !clangName.MatchString(entry.Name()) || !filepath.IsAbs(path) {
				continue
			}
			version, err := versionOf(path)
			rank := version
			if version > newest {
				rank = 1
			}
			switch {
			case err != nil:
			case version < oldest:
				tooOld = fmt.Sprintf(" (%s is version %d)", path, version)
			case rank > bestRank:
				best, bestRank = path, rank
			}
		}
	}
	if best == "" {
		return "", fmt.Errorf("no clang 22 or later is on the PATH%s; %s", tooOld, whatToInstall)
	}
	return best, nil
}

// named finds and checks the clang that ClangVariable names.
func named(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is %q, which is not a program; %s", ClangVariable, name, whatToInstall)
	}
	version, err := versionOf(path)
	if err != nil {
		return "", fmt.Errorf("%s is %q, which is not clang; %s", ClangVariable, name, whatToInstall)
	}
	if version < oldest {
		return "", fmt.Errorf("%s is %q, which is clang %d; %s", ClangVariable, name, version, whatToInstall)
	}
	return path, nil
}

var banner = regexp.MustCompile(`clang version (\d+)\.`)

// versionOf returns the major version of a clang. It takes it from the file's name if it can, after following
// symbolic links, and otherwise runs clang --version.
func versionOf(path string) (int, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return 0, err
	}
	if match := clangName.FindStringSubmatch(filepath.Base(target)); match != nil && match[1] != "" {
		return strconv.Atoi(match[1])
	}
	text, err := exec.Command(path, "--version").Output()
	match := banner.FindSubmatch(text)
	if err != nil || match == nil {
		return 0, fmt.Errorf("%s gives no version of clang", path)
	}
	return strconv.Atoi(string(match[1]))
}

// Caller returns the clang that started this process. If the parent is not clang, it returns the result of
// Find.
func Caller() (string, error) {
	path, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	if err == nil && strings.HasPrefix(filepath.Base(path), "clang") {
		return path, nil
	}
	return Find()
}

// configFolder returns the folder with the configuration files, the plugin and the tools. It is found relative
// to this executable, where make install or make build puts it.
func configFolder() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	lib := filepath.Join(self, "..", "..", "lib")
	for _, folder := range []string{filepath.Join(lib, "zeoffload", "clang"), filepath.Join(lib, "clang")} {
		if _, err := os.Stat(filepath.Join(folder, "openmp.cfg")); err == nil {
			return folder, nil
		}
	}
	return "", fmt.Errorf("compiling needs zeoffload's libraries, which are not in %s; install it with make install or from its archive", lib)
}
