package gen

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
	"github.com/zeoffload/zeoffload/internal/toolchain/tempdir"
)

// Program is a linked image, with what clang knew about its sources.
type Program struct {
	Image   *image.Image
	sources []string // their names, without folders
	units   []*debuginfo.Unit
}

// Compile compiles and links files. One that is not a source is linked as an image, and gets no Go.
// flags are for clang, and skip is as in Options. If clang fails, it has printed why, and the error is an *exec.ExitError.
func Compile(paths, flags, skip []string) (_ *Program, err error) {
	scratch, removeScratch, err := tempdir.New("zeoffload-gen-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, removeScratch()) }()
	if !slices.ContainsFunc(paths, driver.IsSource) {
		return nil, errors.New("no file is a source (.cl, .clcpp, .c, .cpp, .cc or .cxx); an image alone doesn't have the types that Go needs")
	}
	clang, err := driver.NewCompiler(scratch)
	if err != nil {
		return nil, err
	}
	p := &Program{}
	var units []prepare.Unit
	for _, path := range paths {
		imagePath := path
		if driver.IsSource(path) {
			language, languageFlags := driver.ForDevice(path)
			imagePath = filepath.Join(scratch, "unit.spv")
			// The folder is left out of any debug information, so that the image doesn't depend on it.
			args := slices.Concat(languageFlags, []string{"-O2", "-fdebug-compilation-dir=."}, flags, []string{path})
			if err := p.compile(clang, language, args, imagePath); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			p.sources = append(p.sources, printable(filepath.Base(path)))
		}
		images, err := image.ReadFile(imagePath)
		if err != nil {
			return nil, err
		}
		more, err := prepare.Units(path, images)
		if err != nil {
			return nil, err
		}
		units = append(units, more...)
	}
	p.Image, err = prepare.Link(units)
	if err != nil {
		return nil, err
	}
	p.Image, err = prepare.Rewrite(p.Image, func(code []byte) ([]byte, error) {
		return prepare.Edit(code, func(e *spirv.Editor) bool { return dropTextures(e, p.symbolsOf(skip)) })
	})
	return p, err
}

// printable quotes a name that would break a comment of the Go file.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// compile writes one source's SPIR-V to output, and reads its debug information.
func (p *Program) compile(clang driver.Compiler, language driver.Language, args []string, output string) error {
	if err := clang.Run(language, slices.Concat(args, []string{"-c", "-o", output})); err != nil {
		return err
	}
	// Without -fstandalone-debug, clang describes a class only in the file that defines its constructor.
	irPath := output + ".ll"
	if err := clang.Run(language, slices.Concat(args, []string{"-w", "-g", "-fstandalone-debug", "-S", "-emit-llvm", "-o", irPath})); err != nil {
		return err
	}
	ir, err := os.ReadFile(irPath)
	if err != nil {
		return err
	}
	p.units = append(p.units, debuginfo.Parse(string(ir)))
	return nil
}
