package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/toolchain/tempdir"
)

// Source is a file that a test case or zeoffload run names in place of an image.
type Source struct {
	Path   string
	Flags  []string
	Folder string // where clang runs: "" or a path that ends in a slash, and that starts Path unless that is absolute
}

// IsSource reports whether a file's name is that of C, C++ or OpenCL.
func IsSource(path string) bool {
	return slices.Contains([]string{".cl", ".clcpp", ".c", ".cc", ".cpp", ".cxx"}, suffix(path))
}

// suffix is filepath.Ext, with OpenCL's suffixes in small letters. The case of any other matters to clang: .C is C++.
func suffix(path string) string {
	extension := filepath.Ext(path)
	if lower := strings.ToLower(extension); lower == ".cl" || lower == ".clcpp" {
		return lower
	}
	return extension
}

// Compile returns the image of a source, and clang's warnings. It takes the image from the build cache,
// unless the source, a header, the flags or the compiler have changed.
func (s Source) Compile(ctx context.Context) (code []byte, warnings string, err error) {
	c, err := s.compilation(ctx)
	if err != nil {
		return nil, "", err
	}
	key, err := c.key()
	if err != nil {
		return nil, "", err
	}
	store, cacheErr := cache.Open() // without a cache, every run compiles
	if cacheErr == nil {
		if code, found := store.Get(key); found {
			return code, "", nil
		}
	}
	code, warnings, err = c.compile()
	if err != nil || cacheErr != nil {
		return code, warnings, err
	}
	if now, err := c.key(); err == nil && now == key { // or else a file was edited meanwhile
		_ = store.Put(key, code) // a failure costs only another compilation
	}
	return code, warnings, nil
}

// compilation is the runs of clang for one source.
type compilation struct {
	job
	args []string // all but the output
}

func (s Source) compilation(ctx context.Context) (c compilation, err error) {
	if _, err := os.Stat(s.Path); err != nil {
		return c, err
	}
	c.job, err = newJob(ctx, CXX)
	if err != nil {
		return c, err
	}
	c.workDir = s.Folder
	c.clang, err = filepath.Abs(c.clang)
	if err != nil {
		return c, err
	}
	// The path is kept relative, so that __FILE__ is the same wherever the folder is.
	path := strings.TrimPrefix(s.Path, s.Folder)
	if strings.HasPrefix(path, "-") || strings.HasPrefix(path, "@") {
		path = "./" + path
	}
	language, flags := ForDevice(path)
	c.language = language
	c.args = slices.Concat(s.Flags, []string{path}, flags)
	return c, nil
}

// ForDevice returns a source's language, and the flags that compile it to device code alone.
func ForDevice(path string) (language Language, flags []string) {
	language = CXX
	extension := suffix(path)
	if extension == ".c" || extension == ".cl" {
		language = C
	}
	if extension != ".cl" && extension != ".clcpp" {
		flags = []string{"--offload-device-only"}
	}
	return language, flags
}

// key hashes everything that the image depends on. The preprocessor's output stands for the headers, wherever they were found.
func (c compilation) key() (cache.Key, error) {
	var preprocessed bytes.Buffer
	c.stdout = &preprocessed
	if _, err := c.capture("-E", "-Qunused-arguments"); err != nil {
		return cache.Key{}, err
	}
	here, err := os.Getwd() // the image's lines have absolute paths
	if err != nil {
		return cache.Key{}, err
	}
	parts := [][]byte{[]byte("source"), []byte(here), []byte(c.workDir), preprocessed.Bytes()}
	for _, arg := range c.args {
		path := strings.TrimPrefix(arg, "@")
		if !filepath.IsAbs(path) {
			path = c.workDir + path
		}
		parts = append(parts, []byte(arg), contentsIfFile(path)) // such as an image to link, or a file of flags
	}
	entries, err := os.ReadDir(c.folder)
	if err != nil {
		return cache.Key{}, err
	}
	tools := []string{c.clang}
	for _, entry := range entries {
		tools = append(tools, filepath.Join(c.folder, entry.Name()))
	}
	for _, path := range tools {
		if info, err := os.Stat(path); err == nil {
			parts = append(parts, fmt.Append(nil, path, info.Size(), info.ModTime().UnixNano()))
		}
	}
	return cache.KeyOf(parts...), nil
}

func contentsIfFile(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(path) // if it matters, clang reports the error
	return data
}

func (c compilation) compile() (code []byte, warnings string, err error) {
	scratch, removeScratch, err := tempdir.New("zeoffload-source-")
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, removeScratch()) }()
	output := filepath.Join(scratch, "image.spv")
	warnings, err = c.capture("-o", output)
	if err != nil {
		return nil, "", err
	}
	code, err = os.ReadFile(output)
	return code, warnings, err
}

// capture runs clang with more arguments, and returns its diagnostics. If clang fails, they are the error.
func (c compilation) capture(more ...string) (string, error) {
	var log bytes.Buffer
	c.stderr = &log
	err := c.dispatch(slices.Concat(c.args, more))
	text := strings.TrimSpace(log.String())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && text != "" {
		return "", errors.New("clang failed:\n" + text)
	}
	return text, err
}
