package compiler

import (
	"errors"
	"fmt"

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

// unresolved returns the error for the imports that nothing supplies, if there are any.
func (in *Input) unresolved(src *spirv.Module, face *spirv.Interface) error {
	link, err := in.link(src, face)
	if err == nil {
		_, err = lower.Module(link, cpuDevice)
	}
	if errors.As(err, new(lower.Unresolved)) {
		return err
	}
	return nil
}
