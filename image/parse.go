package image

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/binfmt/archive"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

const (
	maxDepth     = 8 // levels of container
	maxImageSize = spirv.MaxSize
	maxFileSize  = 4 << 30 // a host binary holds more than its images
)

// Parse returns the device images in data, in file order. If there is none, the error says what data is
// instead. It skips images for other vendors' devices, and archive members with no device code.
//
// An image may have up to 1 GiB, and may be nested in up to 8 containers. In total, compressed parts may expand
// to 256 times the size of data or to 64 MiB, whichever is more, but never to more than 4 GiB. Parse opens no
// file.
func Parse(data []byte) ([]*Image, error) { return parseFile(data, "") }

// parseFile is Parse for the contents of path, which is "" if there is no file.
func parseFile(data []byte, path string) ([]*Image, error) {
	p := parser{path: path, budget: 1 << 16}
	defer p.decompressor.close()
	p.admit(len(data))
	if err := p.visit(data, scope{}); err != nil {
		return nil, err
	}
	if len(p.images) == 0 {
		return nil, p.explainNoImages()
	}
	return p.images, nil
}

// parser walks the nested containers of one file, and collects their images.
type parser struct {
	path   string
	images []*Image
	// subject describes the file, and skipped lists what was skipped in it. They make up the error if the file has
	// no image.
	subject string
	skipped []finding
	// budget is the number of bytes that may still be visited. Entries can overlap, so without a budget a small
	// file of nested containers could take exponential time.
	budget       int
	decompressor decompressor
}

// scope is what the enclosing containers say about the bytes that are being visited.
type scope struct {
	Image
	language language
	isMember bool // the innermost container is an archive
}

// inside returns the scope for the contents of one more container.
func (s scope) inside(container string) scope {
	s.Containers = append(slices.Clip(s.Containers), container)
	s.isMember = false
	return s
}

func (s scope) isWholeFile() bool { return len(s.Containers) == 0 }

// admit raises the limits on work in proportion to size more bytes of input.
func (p *parser) admit(size int) {
	p.budget += 2 * maxDepth * size
	p.decompressor.input += uint64(size)
}

// spend charges size bytes to the budget.
func (p *parser) spend(size int) error {
	p.budget -= size
	if p.budget < 0 {
		return invalidf("damaged container: its entries overlap")
	}
	return nil
}

// visit collects the images in data.
func (p *parser) visit(data []byte, outer scope) error {
	if len(outer.Containers) > maxDepth {
		return invalidf("containers nest deeper than %d", maxDepth)
	}
	// Each image gets its own copy of these strings, even if the file stores them once, so they count too.
	inherited := len(outer.Member) + len(outer.Triple) + len(outer.Arch) + len(outer.CompileOptions) + len(outer.LinkOptions)
	if err := p.spend(len(data) + inherited); err != nil {
		return err
	}
	switch {
	case spirv.Is(data):
		return p.addSPIRV(data, outer)
	case isOffloadBinary(data):
		return p.visitOffloadBinaries(data, outer)
	case isBundle(data), isCompressedBundle(data):
		return p.visitBundles(data, outer)
	case archive.Is(data):
		return p.visitArchive(data, outer)
	case elffile.Is(data):
		return p.visitELF(data, outer)
	}
	return p.refuse(identify(data), outer)
}

// visitDecompressed is like visit, for decompressed bytes, which the budget doesn't yet allow for.
func (p *parser) visitDecompressed(data []byte, outer scope) error {
	p.budget += maxDepth * len(data)
	return p.visit(data, outer)
}
