package prepare

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Unit is the device code of one source file.
type Unit struct {
	Name string // for errors
	*image.Image
}

// Units returns the SPIR-V images of a file. Each is named as a linker would name it, such as libx.a(y.o).
func Units(path string, images []*image.Image) ([]Unit, error) {
	var units []Unit
	for _, img := range images {
		// An object that was built for several architectures has the same code for each, so keep only one copy.
		isRepeat := func(u Unit) bool {
			return u.Member == img.Member && u.Arch != img.Arch && bytes.Equal(u.Data, img.Data)
		}
		if img.Format != image.SPIRV || len(units) > 0 && isRepeat(units[len(units)-1]) {
			continue
		}
		name := path
		if img.Member != "" {
			name += "(" + img.Member + ")"
		}
		units = append(units, Unit{name, img})
	}
	if len(units) == 0 {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary, "%s: a native binary can't be linked; link the SPIR-V that it was built from", path)
	}
	return units, nil
}

// Link links the units, in order, into one image. The image gets the build options of the first unit that has
// any.
func Link(units []Unit) (*image.Image, error) {
	var linker link.Linker
	for _, u := range units {
		e, err := repaired(u.Data)
		if err == nil {
			err = linker.Add(u.Name, e)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", u.Name, err)
		}
	}
	code, err := linker.Finish()
	if err != nil {
		return nil, err
	}
	withOptions := slices.IndexFunc(units, func(u Unit) bool { return u.CompileOptions+u.LinkOptions != "" })
	return WithCode(units[max(withOptions, 0)].Image, code)
}

// IsArchive reports whether a file's images are all SPIR-V from the members of an archive, which makes them
// parts of one program.
func IsArchive(images []*image.Image) bool {
	return !slices.ContainsFunc(images, func(img *image.Image) bool { return img.Member == "" || img.Format != image.SPIRV })
}

// LinkFile links all the images of one file.
func LinkFile(path string, images []*image.Image) (*image.Image, error) {
	units, err := Units(path, images)
	if err != nil {
		return nil, err
	}
	return Link(units)
}

// Supply copies into an image what it imports from a library, which must have no constructors. The name is for errors.
func Supply(img *image.Image, name string, library *image.Image) (*image.Image, error) {
	if library.Format != image.SPIRV {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary, "a native binary can't be linked; use the SPIR-V that it was built from")
	}
	from, err := repaired(library.Data)
	if err != nil {
		return nil, err
	}
	return Rewrite(img, func(code []byte) ([]byte, error) {
		return Edit(code, func(e *spirv.Editor) bool {
			return link.Supply(e, link.NewLibrary(name, from), func(string) bool { return false })
		})
	})
}

// repaired parses one file's SPIR-V, and runs Repair on it.
func repaired(code []byte) (e *spirv.Editor, err error) {
	m, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	defer spirv.Catch(&err)
	e = m.Edit()
	Repair(e)
	return e, nil
}

// WithCode returns a new image that has the given code, and img's build options.
func WithCode(img *image.Image, code []byte) (*image.Image, error) {
	parsed, err := image.Parse(code)
	if err != nil {
		return nil, err
	}
	parsed[0].CompileOptions, parsed[0].LinkOptions = img.CompileOptions, img.LinkOptions
	return parsed[0], nil
}
