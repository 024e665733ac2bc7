package coverage

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/cover"
)

// Tracker follows the counters of one job's images and libraries.
type Tracker struct {
	Units []*Unit
	// Notices say which images have no lines, or only approximate ones.
	Notices []string

	libraries map[string]definition // what the libraries export
}

// Unit is an instrumented image.
type Unit struct {
	Program  int    // the index of the image in the job, or Library
	Variable string // the global that has the counters

	*cover.Map
	code      *spirv.Editor
	functions map[spirv.ID]*cover.Function
	kernels   map[string]*cover.Function
	previous  []uint64 // the counters, as they were last read
}

// Library is the Program of a unit that is a library.
const Library = -1

// definition is a function or a variable of a unit.
type definition struct {
	unit *Unit
	id   spirv.ID
}

// Instrument returns an image that counts its lines. An image that has none is returned as it is.
func (t *Tracker) Instrument(path string, img *image.Image, program int) (*image.Image, error) {
	if img.Format != image.SPIRV {
		t.Notices = append(t.Notices, path+" is a native binary, so its coverage is not measured")
		return img, nil
	}
	// Libraries share a name space, so the variable is named after the code.
	hash := sha256.Sum256(img.Data)
	u := &Unit{Program: program, Variable: fmt.Sprintf("__zeoffload_cover_%x", hash[:8]), functions: map[spirv.ID]*cover.Function{}}
	code, err := prepare.Edit(img.Data, func(e *spirv.Editor) bool {
		prepare.Repair(e) // first, as the counters would hide the signs of a miscompile
		u.code = e
		u.Map = cover.Instrument(e, u.Variable)
		return len(u.Lines) > 0
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if code == nil {
		t.Notices = append(t.Notices, path+" has no source lines, so its coverage is not measured; compile it with -g -O0")
		return img, nil
	}
	t.add(path, u)
	return prepare.WithCode(img, code)
}

func (t *Tracker) add(path string, u *Unit) {
	isSameLibrary := func(other *Unit) bool { return other.Program == Library && other.Variable == u.Variable }
	if u.Program == Library && slices.ContainsFunc(t.Units, isSameLibrary) { // it is loaded only once
		return
	}
	t.Units = append(t.Units, u)
	u.previous = make([]uint64, len(u.Lines))
	for i := range u.Lines {
		u.Lines[i].File = filepath.Clean(u.Lines[i].File) // a header may be reached by several paths
	}
	if t.libraries == nil {
		t.libraries = map[string]definition{}
	}
	optimized := 0
	for _, f := range u.Functions {
		u.functions[f.ID] = f
		if f.Optimized {
			optimized += f.End - f.First
		}
		if name, linkage := u.code.Linkage(f.ID); linkage == spirv.Exported && u.Program == Library {
			t.libraries[name] = definition{u, f.ID}
		}
	}
	u.kernels = map[string]*cover.Function{}
	for _, k := range u.code.Kernels() {
		u.kernels[k.Name] = u.functions[k.ID]
	}
	if 2*optimized > len(u.Lines) { // even at -O0, some functions are for inlining
		t.Notices = append(t.Notices, path+" is optimised, so its coverage is approximate; compile it with -O0")
	}
}

// Start returns a profile in which every line has the count 0. A part has the lines of each function that its code refers
// to, directly or not. Read adds any that it turns out to reach through a stored pointer, such as a virtual function.
func (t *Tracker) Start() *Profile {
	p := NewProfile()
	for _, u := range t.Units {
		for _, line := range u.Lines {
			p.All[line] = 0
		}
		roots := map[Part][]spirv.ID{}
		for _, k := range u.code.Kernels() {
			if k.Name != ctordtor.InitKernel && k.Name != ctordtor.FiniKernel && u.Program != Library {
				roots[u.Part(k.Name)] = []spirv.ID{k.ID}
			}
		}
		for _, v := range u.code.Variables {
			for prefix, name := range map[string]string{"__init_array_object_": Constructors, "__fini_array_object_": Destructors} {
				if strings.HasPrefix(u.code.Name(v.Result), prefix) && len(v.Args) > 1 {
					roots[u.Part(name)] = append(roots[u.Part(name)], v.ID(1)) // its initial value
				}
			}
		}
		for part, ids := range roots {
			if counts := t.linesFrom(u, ids); len(counts) > 0 {
				p.of(part).add(counts)
			}
		}
	}
	return p
}

// linesFrom returns the lines of what some of a unit's definitions refer to, in that unit and in libraries. It doesn't
// look into variables, or a constructor would have the lines of every function in its class's vtable.
func (t *Tracker) linesFrom(u *Unit, roots []spirv.ID) Counts {
	counts := Counts{}
	seen := map[definition]bool{}
	var pending []definition
	add := func(d definition) {
		if !seen[d] {
			seen[d] = true
			pending = append(pending, d)
		}
	}
	addOperands := func(u *Unit, in *spirv.Inst) {
		for operand := range u.code.Operands(in) {
			add(definition{u, spirv.ID(*operand)})
		}
	}
	for _, id := range roots {
		add(definition{u, id})
	}
	for len(pending) > 0 {
		u, id := pending[0].unit, pending[0].id
		pending = pending[1:]
		name, linkage := u.code.Linkage(id)
		inLibrary, isExported := t.libraries[name]
		switch def, f := u.code.Def(id), u.functions[id]; {
		case f != nil:
			for _, line := range u.Lines[f.First:f.End] {
				counts[line] = 0
			}
			for in := range u.code.Function(id).All {
				addOperands(u, in)
			}
		case linkage == spirv.Imported && isExported:
			add(inLibrary)
		case def != nil && def.Op != spirv.OpVariable: // such as a constant that is a function's address
			addOperands(u, def)
		}
	}
	return counts
}

// Part returns the unit's part for a kernel's symbol, Constructors or Destructors.
func (u *Unit) Part(name string) Part {
	part := Part{u.Lines[0].File, elfscan.Demangle(name)}
	if f := u.kernels[name]; f != nil && f.End > f.First {
		part.File = u.Lines[f.First].File
	}
	return part
}

// Kernel returns the part of a kernel in one of the job's images. It is the zero Part if that image has no counters.
func (t *Tracker) Kernel(program int, symbol string) Part {
	for _, u := range t.Units {
		if u.Program == program {
			return u.Part(symbol)
		}
	}
	return Part{}
}

// Read takes the contents of the unit's variable. It returns what was counted since the last call, as the work of a part.
func (u *Unit) Read(counters []byte, part Part) *Profile {
	p := NewProfile()
	for _, f := range u.Functions {
		// A line such as the head of a loop has several counters. It ran as often as its busiest piece.
		counts := Counts{}
		ran := false
		for i := f.First; i < f.End; i++ {
			now := binary.LittleEndian.Uint64(counters[i*cover.CounterSize:])
			counts[u.Lines[i]] = max(counts[u.Lines[i]], now-u.previous[i])
			ran = ran || now != u.previous[i]
			u.previous[i] = now
		}
		if !ran {
			continue
		}
		p.All.add(counts)
		if part != (Part{}) {
			p.of(part).add(counts)
		}
	}
	return p
}
