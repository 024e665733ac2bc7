package image

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// The sections in which a host binary keeps device code. There are also offloadSection, and the sections that
// are named after a bundle entry.
const (
	hipSection = ".hip_fatbin"

	cudaSection            = ".nv_fatbin"
	relocatableCUDASection = "__nv_relfatbin"

	// syclTableSection lists the images of a DPC++ binary.
	syclTableSection = ".tgtimg"
)

// visitELF reads an ELF file, which may be a ONEOMP container, a host binary with device code, or a native
// binary.
func (p *parser) visitELF(data []byte, outer scope) error {
	f, err := elffile.Open(data)
	if err != nil {
		return err
	}
	if isOneOMP(f) {
		return p.visitOneOMP(f, outer)
	}
	embeds, err := p.visitDeviceSections(f, outer)
	if embeds {
		return err
	}
	img := outer.Image
	err = describeNative(&img, f)
	if errors.Is(err, errNotNative) {
		return p.refuse(identifyELF(f, outer), outer)
	}
	if len(data) > maxImageSize {
		return invalidf("a native binary of %d bytes; the limit is %d", len(data), maxImageSize)
	}
	img.Data = data
	img.Format = Native
	p.images = append(p.images, &img)
	return err
}

// visitDeviceSections reads the device code of a host binary, and reports
// whether f has any section for it.
func (p *parser) visitDeviceSections(f *elffile.File, outer scope) (embeds bool, err error) {
	kind := describeELF(f)
	isSYCL := f.Section(syclTableSection) != nil
	for _, s := range f.Sections {
		read := p.sectionReader(s.Name, isSYCL)
		if read == nil {
			continue
		}
		embeds = true
		if outer.isWholeFile() {
			p.subject = "a host ELF (" + kind + ")"
		}
		inner := outer.inside(s.Name + " of " + kind)
		data, err := f.Contents(s)
		switch {
		case err != nil:
		case s.Type == elf.SHT_NOBITS:
			headersOnly := finding{
				what:   "the headers of its device sections",
				advice: "if this is a file of debug information, use the binary that it came from",
			}
			err = p.refuse(headersOnly, outer.inside(kind))
		default:
			err = read(data, inner)
		}
		if err != nil {
			return true, fmt.Errorf("section %s: %w", quoteIfOdd(s.Name), err)
		}
	}
	return embeds, nil
}

// sectionReader returns the function that reads a section, or nil if the section is not for device code.
func (p *parser) sectionReader(name string, isSYCL bool) func([]byte, scope) error {
	id, isEntry := strings.CutPrefix(name, bundleMagic)
	switch {
	case name == offloadSection:
		return p.visitOffloadBinaries
	case name == hipSection:
		return p.visitBundles
	case name == cudaSection, name == relocatableCUDASection:
		return func(_ []byte, s scope) error { return p.refuse(cudaFatBinary, s) }
	case isEntry && !isHostEntry(id):
		return func(data []byte, s scope) error { return p.visitTargetSection(data, s.forEntry(id)) }
	case isSYCL && isSYCLTarget(name):
		return func(data []byte, s scope) error { return p.visitTargetSection(data, s.forEntry("sycl-"+name)) }
	}
	return nil
}

// quoteIfOdd quotes and shortens a name from a file, if it is unprintable or too long to print as it is.
func quoteIfOdd(name string) string {
	quoted := fmt.Sprintf("%.200q", name)
	if quoted == `"`+name+`"` {
		return name
	}
	return quoted
}
