package image

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

const (
	expected = "expected SPIR-V, an LLVM offload container, a host binary that embeds one, or a native device binary"

	maxDepth     = 8 // levels of container
	maxImageSize = spirv.MaxSize
	maxFileSize  = 4 << 30 // a host binary holds more than its images
)

// Parse returns the device images in data, in file order: at least one, or an
// error that says what data is instead. Images for other vendors' devices are
// passed over. An image may have up to 1 GiB, within up to 8 levels of container.
func Parse(data []byte) ([]*Image, error) {
	p := parser{budget: 2*maxDepth*len(data) + 1<<16}
	if err := p.visit(data, Image{}); err != nil {
		return nil, err
	}
	switch {
	case len(p.images) > 0:
		return p.images, nil
	case len(p.foreign) == 0:
		return nil, invalidf("an offload container with no images; expected one with SPIR-V")
	}
	return nil, invalidf("an offload container with only %s; expected SPIR-V for spirv64", strings.Join(p.foreign, ", "))
}

type parser struct {
	images  []*Image
	foreign []string // what was passed over, for the error if nothing else is found
	// budget is how many more bytes may be visited. Entries can overlap, so
	// without it a small nested file could take exponential time.
	budget int
}

func (p *parser) spend(size int) error {
	if p.budget -= size; p.budget < 0 {
		return invalidf("damaged container: its entries overlap")
	}
	return nil
}

// visit collects the images in data. outer is what the enclosing containers
// said of it.
func (p *parser) visit(data []byte, outer Image) error {
	if len(outer.Containers) > maxDepth {
		return invalidf("containers nest deeper than %d", maxDepth)
	}
	// Each image carries these strings, however many share them in the file.
	if err := p.spend(len(data) + len(outer.Triple) + len(outer.Arch) + len(outer.CompileOptions) + len(outer.LinkOptions)); err != nil {
		return err
	}
	switch {
	case spirv.Is(data):
		return p.addSPIRV(data, outer)
	case isOffloadBinary(data):
		return p.visitOffloadBinaries(data, outer)
	case elffile.Is(data):
		return p.visitELF(data, outer)
	}
	return p.refuse(identify(data), outer)
}

// refuse fails on a file that is no device image, and notes such an entry of a container.
func (p *parser) refuse(what string, outer Image) error {
	if len(outer.Containers) == 0 {
		return invalidf("%s; %s", what, expected)
	}
	if outer.Triple != "" {
		what += fmt.Sprintf(" for %.100q", outer.Triple)
	}
	const enough = 8
	if !slices.Contains(p.foreign, what) && len(p.foreign) < enough {
		p.foreign = append(p.foreign, what)
	}
	return nil
}

func (img Image) inside(container string) Image {
	img.Containers = append(slices.Clip(img.Containers), container)
	return img
}

func (p *parser) visitELF(data []byte, outer Image) error {
	f, err := elffile.Open(data)
	if err != nil {
		return err
	}
	if isOneOMP(f) {
		return p.visitOneOMP(f, outer)
	}
	embeds := false
	for _, s := range f.Sections {
		if s.Name != offloadSection {
			continue
		}
		embeds = true
		section, err := f.Contents(s)
		if err == nil {
			err = p.visitOffloadBinaries(section, outer.inside(offloadSection+" of "+describeELF(f)))
		}
		if err != nil {
			return fmt.Errorf("section %s: %w", offloadSection, err)
		}
	}
	if embeds {
		return nil
	}
	img := outer
	err = describeNative(&img, f)
	if errors.Is(err, errNotNative) {
		return p.refuse(describeForeignELF(f, outer), outer)
	}
	if len(data) > maxImageSize {
		return invalidf("a native binary of %d bytes; the limit is %d", len(data), maxImageSize)
	}
	img.Data, img.Format = data, Native
	p.images = append(p.images, &img)
	return err
}
