package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/plugin"
)

// plan is a job that has been checked against its files, before any code has run.
type plan struct {
	libraries        []plugin.Library
	images           []*image.Image
	kernels, globals []place       // of each launch and each watch
	buffers          []values.Spec // with their files read
}

// place is a symbol in one of the job's images.
type place struct {
	image int    // an index into the job's Images, or Any if the symbol has to be searched for
	name  string // as the image spells it
}

// resolve reads the job's files and finds its symbols, so that a mistake fails before any code runs.
func (j *Job) resolve(notice func(string)) (p plan, err error) {
	for _, path := range j.Libraries {
		img, err := j.readImage(Image{path, Any}, notice)
		if err != nil {
			return p, err
		}
		p.libraries = append(p.libraries, plugin.Library{Name: path, Image: img})
	}
	for _, file := range j.Images {
		img, err := j.readImage(file, notice)
		if err != nil {
			return p, err
		}
		p.images = append(p.images, img)
	}
	for _, l := range j.Launches {
		at, err := j.find("kernel", l.Kernel, p.images, kernelNames)
		if err != nil {
			return p, err
		}
		img := p.images[at.image]
		params := img.Kernels[slices.Index(kernelNames(img), at.name)].Params
		if err := cmp.Or(l.checkImageObjects(params), l.checkHalves(params)); err != nil {
			return p, l.Kernel.locate(err)
		}
		p.kernels = append(p.kernels, at)
	}
	for _, w := range j.Watches {
		at, err := j.findWatch(w, &p)
		if err != nil {
			return p, err
		}
		p.globals = append(p.globals, at)
	}
	for _, b := range j.Buffers {
		if b.File.Path != "" {
			var warning string
			b.Array, warning, err = b.File.Read(b.Type)
			if err != nil {
				return p, fmt.Errorf("buffer %s: %w", b.Name, err)
			}
			if warning != "" {
				notice(fmt.Sprintf("buffer %s: %s", b.Name, warning))
			}
			b.Size = len(b.Data)
		}
		p.buffers = append(p.buffers, b.Spec)
	}
	return p, nil
}

// checkImageObjects refuses a kernel that takes an image object or a sampler, as no argument describes one.
func (l Launch) checkImageObjects(params []image.Param) error {
	for i, p := range params {
		if p.Kind == image.ImageObject || p.Kind == image.Sampler {
			return fmt.Errorf("kernel %q: parameter %d is a %s, which run and test can't pass; launch the kernel from Go, with zeoffload gen", l.Kernel.Name, i, p.Type)
		}
	}
	return nil
}

// checkHalves refuses a 16-bit float for a parameter that would misread its bits. Package device can't, as Go has no such type.
// A kernel takes a bf16 as an integer.
func (l Launch) checkHalves(params []image.Param) error {
	for i, a := range l.Args[:min(len(l.Args), len(params))] {
		if a.Kind != values.Scalar || !a.Type.Float() || a.Type.Size != 2 {
			continue
		}
		misreads := image.Integer
		if a.Type.Class == values.BrainFloat {
			misreads = image.Float
		}
		if p := params[i]; p.Kind == misreads || p.Size != 2 {
			return fmt.Errorf("kernel %q: argument %d: the kernel takes %s (%d bytes), but got %v", l.Kernel.Name, i, p.Type, p.Size, a.Type)
		}
	}
	return nil
}

// readImages returns all the images of a file.
func (j *Job) readImages(path string) ([]*image.Image, error) {
	code, isSource := j.Compiled[path]
	if !isSource {
		return image.ReadFile(path)
	}
	images, err := image.Parse(code)
	if err != nil {
		return nil, fmt.Errorf("%s, once compiled: %w", path, err)
	}
	return images, nil
}

// readImage returns the chosen image of a file. With no choice, an archive's members are linked into one.
func (j *Job) readImage(file Image, notice func(string)) (*image.Image, error) {
	images, err := j.readImages(file.Path)
	switch {
	case err != nil:
		return nil, err
	case file.Index >= len(images):
		return nil, fmt.Errorf("%s: no image %d: the last is number %d", file.Path, file.Index, len(images)-1)
	case file.Index != Any || len(images) == 1:
		return images[max(file.Index, 0)], nil
	case prepare.IsArchive(images):
		return prepare.LinkFile(file.Path, images)
	}
	best, bestScore := 0, 0
	for i, img := range images {
		score := 0
		if img.Format == image.SPIRV { // it runs on any device
			score++
		}
		names := kernelNames(img)
		if slices.ContainsFunc(j.Launches, func(l Launch) bool { return len(matches(l.Kernel.Name, names)) > 0 }) {
			score += 2
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	notice(fmt.Sprintf("%s holds %d images; using number %d", file.Path, len(images), best))
	return images[best], nil
}

func kernelNames(img *image.Image) (names []string) {
	for _, k := range img.Kernels {
		names = append(names, k.Name)
	}
	return names
}

// findWatch looks for a global in the images, and then in the libraries. If an image has imports or no
// symbol table, a miss is not an error yet: the global may be in a library that an extension supplies.
func (j *Job) findWatch(w Watch, p *plan) (place, error) {
	at, err := j.find("global", w.Global, p.images, (*image.Image).GlobalNames)
	mayHaveMore := func(img *image.Image) bool { return img.Stripped || len(img.Imports) > 0 }
	if errors.Is(err, errkind.ErrNotFound) && slices.ContainsFunc(p.images, mayHaveMore) {
		at = place{Any, w.Global.Name}
		for _, l := range p.libraries {
			if found := matches(w.Global.Name, l.Image.GlobalNames()); len(found) == 1 {
				at.name = found[0]
			}
		}
		return at, nil
	}
	if err != nil {
		return at, err
	}
	globals := p.images[at.image].Globals
	i := slices.IndexFunc(globals, func(g image.Global) bool { return g.Name == at.name })
	return at, w.checkSize(globals[i].Size)
}

// checkSize returns an error unless a global's size is a whole number of the watch's type.
func (w Watch) checkSize(size int) error {
	if size%w.Type.Size == 0 {
		return nil
	}
	return w.Global.locate(fmt.Errorf("global %q has %d bytes, which are not whole %v values", w.Global.Name, size, w.Type))
}

// locate adds the place in a test case that names the symbol to an error.
func (s Symbol) locate(err error) error {
	if err == nil || s.Where == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Where, err)
}

// find returns the one symbol that s can mean, among the names that list gives for each image.
// what is "kernel" or "global". The error for no match or several lists the candidates.
func (j *Job) find(what string, s Symbol, images []*image.Image, list func(*image.Image) []string) (place, error) {
	var found []place
	var paths, all, candidates []string
	for i, img := range images {
		if path := j.Images[i].Path; s.Image == "" || s.Image == path {
			names := list(img)
			paths = append(paths, path)
			all = append(all, names...)
			for _, name := range matches(s.Name, names) {
				found = append(found, place{i, name})
				if len(images) > 1 {
					name += " in " + path
				}
				candidates = append(candidates, name)
			}
		}
	}
	switch len(found) {
	case 0:
		all = slices.DeleteFunc(all, isGenerated)
		err := errkind.Errorf(errkind.ErrNotFound, "no %s %q in %s, which has %s",
			what, s.Name, strings.Join(paths, " and "), listSome(all, elfscan.Demangle))
		return place{}, s.locate(err)
	case 1:
		return found[0], nil
	}
	return place{}, s.locate(fmt.Errorf("%s %q could be any of %s", what, s.Name, listSome(candidates, strings.Clone)))
}

// isGenerated reports whether the compiler generated a symbol, to run constructors and destructors.
func isGenerated(name string) bool {
	return name == ctordtor.InitKernel || name == ctordtor.FiniKernel ||
		strings.HasPrefix(name, "__init_array_") || strings.HasPrefix(name, "__fini_array_")
}

// matches returns the symbols that a name can mean. That is the name itself if it is one.
// Otherwise it is those that demangle to the name, with or without a function's parameters.
func matches(name string, symbols []string) []string {
	if slices.Contains(symbols, name) {
		return []string{name}
	}
	return slices.DeleteFunc(slices.Clone(symbols), func(s string) bool {
		readable := elfscan.Demangle(s)
		return readable != name && !strings.HasPrefix(readable, name+"(")
	})
}

// listSome lists the first few names for a message, each passed through spell.
func listSome(names []string, spell func(string) string) string {
	const shown = 12
	if len(names) == 0 {
		return "none"
	}
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = strconv.Quote(spell(names[i]))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
