package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
)

// plan is a request that has been checked against its image, before any code has run.
type plan struct {
	*request
	image   *image.Image
	symbol  string   // of the kernel
	globals []string // the symbol of each watch
}

func (r *request) resolve() (*plan, error) {
	images, err := image.ReadFile(r.path)
	if err != nil {
		return nil, err
	}
	p := &plan{request: r}
	if err := p.chooseImage(images); err != nil {
		return nil, fmt.Errorf("%s: %w", r.path, err)
	}
	if err := p.resolveNames(); err != nil {
		return nil, fmt.Errorf("%s: %w", r.path, err)
	}
	for i := range r.args {
		if err := r.args[i].readFile(); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return p, nil
}

func (p *plan) chooseImage(images []*image.Image) error {
	index := p.index
	if index >= len(images) {
		return fmt.Errorf("no image %d: the last is number %d", index, len(images)-1)
	}
	if index < 0 {
		fits := func(img *image.Image) bool {
			_, err := findName("kernel", p.kernel, kernelNames(img))
			return p.kernel == "" || err == nil
		}
		// SPIR-V runs on any device, so it goes before a native binary.
		if index = slices.IndexFunc(images, func(img *image.Image) bool { return img.Format == image.SPIRV && fits(img) }); index < 0 {
			index = max(slices.IndexFunc(images, fits), 0)
		}
		if len(images) > 1 {
			notice(fmt.Sprintf("%s holds %d images; running number %d (choose with --image)", p.path, len(images), index))
		}
	}
	p.image = images[index]
	return nil
}

func kernelNames(img *image.Image) (names []string) {
	for _, k := range img.Kernels {
		if k.Name != ctordtor.InitKernel && k.Name != ctordtor.FiniKernel {
			names = append(names, k.Name)
		}
	}
	return names
}

func (p *plan) resolveNames() (err error) {
	if p.symbol = p.kernel; p.kernel != "" && !hasKernel(p.image, p.kernel) {
		if p.symbol, err = findName("kernel", p.kernel, kernelNames(p.image)); err != nil {
			return err
		}
	}
	for _, w := range p.watches {
		name := w.name
		if !p.image.Stripped {
			if name, err = findName("global", name, p.image.GlobalNames()); err != nil {
				return err
			}
		}
		p.globals = append(p.globals, name)
	}
	return nil
}

// findName returns the symbol that the user means: itself, or the only one
// that demangles to it, with or without a function's parameters.
func findName(what, name string, symbols []string) (string, error) {
	if slices.Contains(symbols, name) {
		return name, nil
	}
	var matches, others []string
	for _, s := range symbols {
		switch readable := elfscan.Demangle(s); {
		case readable == name || strings.HasPrefix(readable, name+"("):
			matches = append(matches, s)
		case !strings.HasPrefix(s, "__init_array_") && !strings.HasPrefix(s, "__fini_array_"):
			others = append(others, readable)
		}
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("no %s %q; the image has %s", what, name, some(others))
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s %q could be any of %s", what, name, some(matches))
}

func some(names []string) string {
	const shown = 12
	if len(names) == 0 {
		return "none"
	}
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = strconv.Quote(names[i])
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
