package tools

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

// isImplied reports whether a flag of spirv-link asks for what this linker always does.
func isImplied(flag string) bool {
	return flag == "--allow-partial-linkage" || flag == "--create-library" || flag == "--use-highest-version" || flag == "--allow-pointer-mismatch"
}

// LinkDevice implements spirv-link, for the arguments that clang gives it: FILE... -o OUTPUT.
func LinkDevice(args []string) error {
	var output string
	var units []prepare.Unit
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-o" && i+1 < len(args):
			i++
			output = args[i]
		case isImplied(arg):
		case strings.HasPrefix(arg, "-"):
			return fmt.Errorf("the SPIR-V linker has no option %s", arg)
		default:
			more, err := readUnits(arg)
			if err != nil {
				return err
			}
			// LLVM's wrapper passes an archive's members again each time that the archive is named, so skip duplicates.
			units = append(units, slices.DeleteFunc(more, func(u prepare.Unit) bool { return has(units, u) })...)
		}
	}
	if output == "" || len(units) == 0 {
		return errors.New("expected FILE... -o OUTPUT")
	}
	linked, err := prepare.Link(units)
	if err != nil {
		return err
	}
	return renameio.WriteFile(output, linked.Data, 0o666)
}

func has(units []prepare.Unit, u prepare.Unit) bool {
	return slices.ContainsFunc(units, func(other prepare.Unit) bool { return bytes.Equal(other.Data, u.Data) })
}

func readUnits(path string) ([]prepare.Unit, error) {
	images, err := image.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return prepare.Units(path, images)
}
