package compiler

import (
	"errors"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/compiler/lower"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/cache"
)

// Input is a module to build, with what it is linked to.
type Input struct {
	Code   []byte
	Native bool // Code is a Binary's Data
	Part
	// Parts are the modules that it imports from, and theirs in turn.
	// The module itself is number 0, and these count from 1.
	Parts []Linked
	// Host, Lenient and Checked are as in lower.Link.
	Host    map[string]bool
	Lenient bool
	Checked bool
	// Options are the client's. Only those of package cpubinary mean anything here.
	Options string

	shape *Shape // set if only one kernel is to be built
}

// Part is a module's place in a link; see lower.Unit.
type Part struct {
	Library bool
	Bound   map[string]int
}

// Linked is another module of a link.
type Linked struct {
	*Binary // of which Data is not needed
	Part
}

// usedHost keeps the key of a binary free of functions that nothing imports.
func (in *Input) usedHost(face *spirv.Interface) map[string]bool {
	faces := []*spirv.Interface{face}
	used := map[string]bool{}
	for _, p := range in.Parts {
		faces = append(faces, p.Interface)
	}
	for _, face := range faces {
		for _, s := range face.Imports {
			if present, listed := in.Host[s.Name]; listed {
				used[s.Name] = present
			}
		}
	}
	return used
}

// key identifies all that the link adds to a binary.
func (in *Input) key(face *spirv.Interface) cache.Key {
	parts := [][]byte{fmt.Appendf(nil, "%#v %#v %v %v", in.withoutNil(), in.usedHost(face), in.Lenient, in.Checked)}
	if in.shape != nil {
		parts = append(parts, fmt.Append(nil, *in.shape))
	}
	for _, p := range in.Parts {
		parts = append(parts, fmt.Appendf(nil, "%#v", p.withoutNil()), p.Code)
	}
	return cache.KeyOf(parts...)
}

// withoutNil makes a nil map print as an empty one does.
func (p Part) withoutNil() Part {
	if p.Bound == nil {
		p.Bound = map[string]int{}
	}
	return p
}

// link parses the other modules again, as a parsed module is not safe to share between goroutines.
func (in *Input) link(src *spirv.Module, face *spirv.Interface) (lower.Link, error) {
	own := lower.Unit{Source: src, Interface: face, Library: in.Library, Bound: in.Bound}
	link := lower.Link{Units: []lower.Unit{own}, Host: in.Host, Lenient: in.Lenient, Checked: in.Checked}
	for _, p := range in.Parts {
		src, err := spirv.Parse(p.Code)
		if err != nil {
			return link, err
		}
		link.Units = append(link.Units, lower.Unit{Source: src, Interface: p.Interface, Library: p.Library, Bound: p.Bound})
	}
	return link, nil
}

// withoutCompiler returns the error for a module that can't be built, as there is no C compiler. That is
// lower.Unresolved if the module has yet to be linked, because a saved or cached binary may suit it once it is.
func (in *Input) withoutCompiler(src *spirv.Module, face *spirv.Interface, saved *cpubinary.File, noCompiler error) error {
	link, err := in.link(src, face)
	if err == nil {
		_, err = lower.Module(link, cpuDevice)
	}
	switch {
	case errors.As(err, new(lower.Unresolved)):
		return err
	case saved == nil:
		return noCompiler
	case len(saved.Libraries) > 0 && len(in.Parts) == 0 && len(face.Imports) > 0 && !in.Lenient:
		// The device could supply every import, but the binary was built with a library that replaces some.
		var names lower.Unresolved
		for _, s := range face.Imports {
			names = append(names, s.Name)
		}
		return names
	}
	return fmt.Errorf("the native binary is for another processor or release, or for other libraries or settings, so it must be built again: %w", noCompiler)
}
