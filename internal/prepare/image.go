package prepare

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/link"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/spirv/structor"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Image is Module for an image of either format. It returns the image itself if that needs nothing.
// A native binary that was built from unprepared SPIR-V gives way to that SPIR-V, if it holds it.
func Image(img *image.Image, supplied func(name string) bool) (*image.Image, error) {
	return rewrite(img, func(code []byte) ([]byte, error) { return Module(code, supplied) })
}

// Structors returns an image with just its constructors and destructors prepared, so that they can be listed.
func Structors(img *image.Image) (*image.Image, error) {
	return rewrite(img, func(code []byte) ([]byte, error) {
		return Edit(code, func(e *spirv.Editor) bool {
			changed := repair.TypePointers(e)
			changed = link.Repair(e) || changed
			return structor.Normalize(e) || changed
		})
	})
}

func rewrite(img *image.Image, change func(code []byte) ([]byte, error)) (*image.Image, error) {
	source := img.Data
	if img.Format == image.Native {
		source = elffile.EmbeddedSPIRV(img.Data)
	}
	if img.Format == image.Native && source == nil {
		return img, checkNative(img)
	}
	if !spirv.Is(source) { // the driver has the word on anything else
		return img, nil
	}
	code, err := change(source)
	if err != nil || code == nil {
		return img, err
	}
	if img.Format == image.Native && !IsForCPU(img) && hasSpecConstants(source) {
		return nil, errkind.Errorf(errkind.ErrInvalidBinary,
			"the native binary was built from SPIR-V that needs repairs, with specialisation constants that it doesn't tell; build it again with zeoffload build")
	}
	return WithCode(img, code)
}

// IsForCPU reports whether an image is a native binary of the CPU device.
func IsForCPU(img *image.Image) bool { return strings.HasPrefix(img.Description, "zeoffload CPU") }

func hasSpecConstants(code []byte) bool {
	m, err := spirv.Parse(code)
	return err == nil && len(m.SpecConstants()) > 0
}

// checkNative refuses a binary whose constructors are in a form that only its SPIR-V could give back.
func checkNative(img *image.Image) error {
	refuse := func(kind elfscan.Kind, sign string) error {
		return errkind.Errorf(errkind.ErrInvalidBinary,
			"the native binary has %vs that can't be run without its SPIR-V (%q); load the SPIR-V, or build the binary with zeoffload build", kind, sign)
	}
	for _, k := range img.Kernels {
		if kind, marked := structor.KindOfKernel(k.Name); marked {
			return refuse(kind, k.Name)
		}
	}
	names := img.GlobalNames()
	for kind, parts := range [][2]string{{ctordtor.InitKernel, "llvm.global_ctors"}, {ctordtor.FiniKernel, "llvm.global_dtors"}} {
		kernel, table := parts[0], parts[1]
		if slices.Contains(names, table) {
			return refuse(elfscan.Kind(kind), table)
		}
		symbols, _ := elfscan.Decode(names, elfscan.Kind(kind)) // ctordtor reports a bad name
		if len(symbols) > 0 && !slices.ContainsFunc(img.Kernels, func(k image.Kernel) bool { return k.Name == kernel }) {
			return refuse(elfscan.Kind(kind), symbols[0].Name)
		}
	}
	return nil
}
