// Package compiler turns SPIR-V into the CPU device's native binary.
//
//	SPIR-V ─► IR ─► passes ─► C ─► the system's C compiler ─► shared object ─► cache
//
// pipeline.go has the table of passes. Those that no target is particular to are in
// internal/compiler, and the CPU's own are in this folder. docs/compiler.md is the guide.
package compiler

import (
	"bytes"
	"slices"

	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/cache"
)

// Binary is a module that has been built, with the interface that names its parts.
type Binary struct {
	Data      []byte // the native binary, to save
	Object    []byte // the shared object to load, which follows abi.h: Data, or one of its variants
	Code      []byte // the SPIR-V
	Interface *spirv.Interface
	Notes     []string // for the build log
	Refused   []cpubinary.Refusal

	// These are kept for ForShape, or are nil.
	input   *Input
	options *options
}

// Build builds a module for this processor. A native binary that was built by
// another release, for another processor or with other modules is built again
// from the SPIR-V in it. With a lower.Unresolved error comes a Binary without Data.
func Build(in Input) (*Binary, error) {
	o, err := readOptions(in.Options)
	if err != nil {
		return nil, err
	}
	b, err := in.build(o)
	if err == nil && !in.Native && !o.portable && len(in.Parts) == 0 {
		in.Code = b.Code // the caller's may not last
		b.input = &in
		b.options = o
	}
	return b, err
}

func (in *Input) build(o *options) (*Binary, error) {
	b := &Binary{Code: in.Code}
	var saved *cpubinary.File
	var err error
	if in.Native {
		saved, err = cpubinary.Open(in.Code)
		if err != nil {
			return nil, err
		}
		b.Code = saved.SPIRV
	}
	var src *spirv.Module
	b.Code, src, err = in.parseWithOpenMP(b.Code)
	if err != nil {
		return nil, err
	}
	b.Interface, err = src.Interface()
	if err != nil {
		return nil, err
	}
	o.shape = in.shape
	o.link = in.key(b.Interface)
	if saved != nil && !o.mustCompile() && !o.portable {
		if b.use(saved, o) {
			return b, nil
		}
		b.note("the native binary is for another processor or release; building its SPIR-V")
	}

	cc, noCompiler := findCompiler()
	key := o.cacheKey(b.Code)
	if !o.mustCompile() {
		if b.loadFromCache(key, cc, o) {
			return b, nil
		}
	}
	if noCompiler != nil {
		return b, in.withoutCompiler(src, b.Interface, saved, noCompiler)
	}
	if o.portable {
		err = b.compilePortable(cc, in, o)
	} else {
		err = b.compileForHost(cc, in, src, o)
	}
	if err != nil {
		return b, err
	}
	b.note("built with " + cc.path)
	if !o.mustCompile() {
		b.saveToCache(key, cc)
	}
	return b, nil
}

func (b *Binary) note(text string) { b.Notes = append(b.Notes, text) }

// use takes the best code in a binary that suits this process, and reports whether there was any.
func (b *Binary) use(f *cpubinary.File, o *options) bool {
	choices := []*cpubinary.File{f}
	for _, data := range f.Variants {
		if variant, err := cpubinary.Open(data); err == nil { // one that this release can't read is not for it
			choices = append(choices, variant)
		}
	}
	for _, target := range o.usableTargets() {
		if i := slices.IndexFunc(choices, func(c *cpubinary.File) bool { return c.Target == target }); i >= 0 {
			b.Data = f.Data
			b.Object = choices[i].Data
			b.Refused = choices[i].Refused
			b.Notes = append(b.Notes, choices[i].Notes...)
			return true
		}
	}
	return false
}

// A cache entry is the identity of the C compiler that built it, and then the binary. The identity is not part of
// the key, so that a machine with no C compiler can find the entry.

// loadFromCache reports whether the cache had the binary. cc is nil if there is no C compiler.
func (b *Binary) loadFromCache(key cache.Key, cc *cCompiler, o *options) bool {
	store, err := cache.Open()
	if err != nil {
		return false
	}
	entry, found := store.Get(key)
	if !found || len(entry) < len(cache.Key{}) || cc != nil && !bytes.HasPrefix(entry, cc.identity[:]) {
		return false
	}
	f, err := cpubinary.Open(entry[len(cache.Key{}):])
	if err != nil {
		return false
	}
	used := b.use(f, o)
	if used {
		b.note("loaded from the cache")
	}
	return used
}

func (b *Binary) saveToCache(key cache.Key, cc *cCompiler) {
	store, err := cache.Open()
	if err == nil {
		err = store.Put(key, slices.Concat(cc.identity[:], b.Data))
	}
	if err != nil {
		b.note("not cached: " + err.Error())
	}
}
