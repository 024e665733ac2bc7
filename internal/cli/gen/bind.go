package gen

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cli/gen/debuginfo"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// file is all that the template needs.
type file struct {
	Options
	Sources  string
	Loader   string // the name of the function that loads the image
	Variable string // the name of the embedded image
	Types    []*declaration
	Kernels  []kernel
	Globals  []global
}

type kernel struct {
	Method, Source, Symbol string
	GroupSize              string // such as "8×8×1", if the kernel requires one
	Params                 []param
}

type param struct {
	Name, Type string
	Arg        string // the device.Arg
	Note       string // a sentence for the method's comment, or ""
	// Staged is set for a value that doesn't fit in an Arg. It is copied to a field of the generated
	// type, because a pointer to the parameter would move that to the heap.
	Staged bool
}

type global struct {
	Method, Source, Symbol string
	Type                   string // of an array, that of its elements
	IsArray, ReadOnly      bool
}

// binder matches the image's symbols with the sources' types.
type binder struct {
	*file
	module  *spirv.Module
	types   *typeSet
	methods scope
	getters scope
}

func bind(p *Program, o Options) (*file, error) {
	module, err := spirv.Parse(p.Image.Data)
	if err != nil {
		return nil, err
	}
	face, err := module.Interface()
	if err != nil {
		return nil, err
	}
	if len(face.Kernels) == 0 && len(face.Variables) == 0 {
		return nil, fmt.Errorf("%s: there is no kernel or global; if an #if hides them, define its macro after --", strings.Join(p.sources, ", "))
	}
	b := newBinder(module, o)
	b.Sources = strings.Join(p.sources, ", ")
	var problems []error
	for _, k := range face.Kernels {
		if source, found := findKernel(p.units, k.Name); found {
			problems = append(problems, b.add("kernel", source.Name, func() error { return b.addKernel(k, source) }))
		}
	}
	for _, v := range face.Variables {
		if source, found := findGlobal(p.units, v.Name); found {
			problems = append(problems, b.add("global", source.Name, func() error { return b.addGlobal(v, source) }))
		}
	}
	for _, name := range o.Skip {
		if !slices.ContainsFunc(p.units, func(u *debuginfo.Unit) bool { return u.Defines(name) }) {
			problems = append(problems, fmt.Errorf("--skip %s: the sources have no such kernel or global", name))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	b.types.addPointees()
	b.Types = b.types.declarations()
	// The order of a module's symbols differs between releases of clang.
	slices.SortFunc(b.Kernels, func(x, y kernel) int { return cmp.Compare(x.Method, y.Method) })
	slices.SortFunc(b.Globals, func(x, y global) int { return cmp.Compare(x.Method, y.Method) })
	return b.file, nil
}

func newBinder(module *spirv.Module, o Options) *binder {
	f := &file{Options: o, Loader: "Load" + o.Name, Variable: unexported(o.Name) + "Image"}
	if !token.IsExported(o.Name) {
		f.Loader = "load" + capitalized(o.Name)
	}
	names := scope{}
	for _, name := range []string{o.Name, o.Name + "Globals", f.Loader, f.Variable} {
		names[name] = "a name that comes from --name"
	}
	return &binder{
		file:    f,
		module:  module,
		types:   &typeSet{prefix: o.Prefix, names: names, declared: map[string]*declaration{}},
		methods: scope{"Program": "the field for the program", "Globals": "the field for the globals"},
		getters: scope{},
	}
}

// findKernel leaves out the kernels that the compiler makes, such as those of OpenMP's target regions.
func findKernel(units []*debuginfo.Unit, symbol string) (debuginfo.Kernel, bool) {
	for _, u := range units {
		if k, found := u.Kernels[symbol]; found && !strings.HasPrefix(symbol, "__omp_") {
			return k, k.Name != ""
		}
	}
	return debuginfo.Kernel{}, false
}

// findGlobal leaves out the variables of the system's headers, and vtables.
func findGlobal(units []*debuginfo.Unit, symbol string) (debuginfo.Global, bool) {
	for _, u := range units {
		if g, found := u.Globals[symbol]; found {
			return g, !spirv.IsSystemHeader(g.File) && !strings.HasPrefix(symbol, "_ZTV")
		}
	}
	return debuginfo.Global{}, false
}

// add binds one kernel or global, unless the user has left it out.
func (b *binder) add(what, name string, bindIt func() error) error {
	if slices.Contains(b.Skip, name) {
		return nil
	}
	if err := bindIt(); err != nil {
		return fmt.Errorf("%s %s: %w; change that, or leave the %s out with --skip", what, name, err, what)
	}
	return nil
}

func (b *binder) addKernel(entry spirv.Kernel, source debuginfo.Kernel) error {
	k := kernel{Method: methodName(source.Name, "Kernel"), Source: source.Name, Symbol: entry.Name}
	if err := b.methods.claim(k.Method, "the kernel "+entry.Name); err != nil {
		return err
	}
	if size := entry.GroupSize; size[0] != 0 {
		k.GroupSize = fmt.Sprintf("%d×%d×%d", size[0], size[1], size[2])
	}
	if len(source.Params) != len(entry.Params) {
		return fmt.Errorf("it has %d parameters in the source, but %d in the SPIR-V", len(source.Params), len(entry.Params))
	}
	names := scope{}
	for i, p := range source.Params {
		name := names.numbered(paramName(p.Name, i))
		bound, err := b.param(name, p.Type, entry.Params[i], k.Method+exported(name))
		if err != nil {
			return fmt.Errorf("parameter %s: %w", cmp.Or(p.Name, fmt.Sprint(i)), err)
		}
		k.Params = append(k.Params, bound)
	}
	b.Kernels = append(b.Kernels, k)
	return nil
}

// maxInline is the size of the largest value that device.Value passes without allocating.
const maxInline = 8

func (b *binder) param(name string, t *debuginfo.Type, compiled spirv.Param, hint string) (param, error) {
	switch compiled.Type.Kind {
	case spirv.Opaque:
		return param{}, fmt.Errorf("zeoffload can't pass %s", describeOpaque(t))
	case spirv.Image:
		return param{Name: name, Type: "device.ImageObject", Arg: name + ".Arg()", Note: name + " is a " + compiled.Spelling + "."}, nil
	case spirv.Sampler:
		return param{Name: name, Type: "device.Sampler", Arg: name + ".Arg()"}, nil
	}
	if t.Kind == debuginfo.Pointer {
		return b.pointerParam(name, t, compiled, hint)
	}
	value, err := b.types.translate(t, hint)
	if err != nil {
		return param{}, err
	}
	if err := checkValue(t, compiled.Type); err != nil {
		return param{}, err
	}
	p := param{Name: name, Type: value.spelling, Arg: "device.Value(" + name + ")"}
	if t.Kind == debuginfo.Vector && t.Len == 3 {
		p.Note = "The last element of " + name + " is padding."
	}
	if t.Size > maxInline || isHalf(t) { // Value would take a Half for an integer
		p.Staged = true
		p.Arg = "device.Raw(device.Bytes(staged." + name + "[:]))"
	}
	return p, nil
}

// describeOpaque names a type such as queue_t, which clang describes as a pointer to a structure of its own.
func describeOpaque(t *debuginfo.Type) string {
	if t.Kind == debuginfo.Pointer {
		return strings.TrimPrefix(t.Elem.Name, "opencl_")
	}
	return "a pipe or another opaque type"
}

func (b *binder) pointerParam(name string, t *debuginfo.Type, compiled spirv.Param, hint string) (param, error) {
	if err := checkPointer(b.module, t, compiled.Type); err != nil {
		return param{}, err
	}
	isUntyped := t.Elem.Kind == debuginfo.Incomplete
	switch {
	case compiled.Local() && (isUntyped || t.Elem.Size <= 1):
		return param{Name: name, Type: "int", Arg: "device.Local(" + name + ")", Note: name + " is the size of each group's work-group memory, in bytes."}, nil
	case compiled.Local():
		note := fmt.Sprintf("%s is the size of each group's work-group memory, in values of %d bytes.", name, t.Elem.Size)
		return param{Name: name, Type: "int", Arg: fmt.Sprintf("device.Local(%s * %d)", name, t.Elem.Size), Note: note}, nil
	case isUntyped:
		return param{Name: name, Type: "device.Memory", Arg: "device.Pointer(" + name + ")"}, nil
	}
	element, err := b.types.translate(t.Elem, hint)
	p := param{Name: name, Type: "device.Buffer[" + element.spelling + "]", Arg: "device.Pointer(" + name + ".Memory())"}
	if element.note != "" {
		p.Note = "Each value in " + name + " is " + element.note + "."
	}
	return p, err
}

func (b *binder) addGlobal(variable spirv.Variable, source debuginfo.Global) error {
	g := global{Method: methodName(source.Name, "Global"), Source: source.Name, Symbol: variable.Name, ReadOnly: source.ReadOnly}
	t := source.Type
	if t.Kind == debuginfo.Array {
		g.IsArray = true
		t = t.Elem
	}
	value, err := b.types.translate(t, g.Method)
	if err != nil {
		return err
	}
	g.Type = value.spelling
	if err := checkVariable(b.module, source.Type, variable); err != nil {
		return err
	}
	if err := b.getters.claim(g.Method, "the global "+source.Name); err != nil {
		return err
	}
	if !g.IsArray && !g.ReadOnly {
		if err := b.getters.claim("Set"+g.Method, "the setter of "+source.Name); err != nil {
			return err
		}
	}
	b.Globals = append(b.Globals, g)
	return nil
}
