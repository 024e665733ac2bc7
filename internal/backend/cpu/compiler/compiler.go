// Package compiler turns SPIR-V into the CPU device's native binary.
//
//	SPIR-V ─► IR ─► passes ─► C ─► the system's C compiler ─► shared object ─► cache
//
// pipeline.go has the table of passes. Those that no target is particular to are in
// internal/compiler, and the CPU's own are in this folder. docs/compiler.md is the guide.
package compiler

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// Binary is a shared object that follows abi.h, with the interface that names its parts.
type Binary struct {
	Data      []byte
	Code      []byte // the SPIR-V
	Interface *spirv.Interface
	Notes     []string // for the build log
}

// Build builds a module for this processor. A native binary that was built by
// another release, for another processor or with other modules is built again
// from the SPIR-V in it. With a lower.Unresolved error comes a Binary without Data.
func Build(in Input) (*Binary, error) {
	code, saved := in.Code, (*native)(nil)
	if in.Native {
		var err error
		saved, err = openNative(in.Code)
		if err != nil {
			return nil, err
		}
		code = saved.spirv
	}
	src, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	b := &Binary{Code: code}
	b.Interface, err = src.Interface()
	if err != nil {
		return nil, err
	}
	o, err := readOptions()
	if err != nil {
		return nil, err
	}
	o.link = in.key(b.Interface)
	target := o.key()
	if saved != nil {
		switch {
		case !bytes.Equal(saved.target, target[:]):
			b.note("the native binary is for another processor or release; building its SPIR-V")
		case !o.mustCompile():
			b.Data = saved.data
			b.Notes = saved.notes
			return b, nil
		}
	}
	cc, err := findCompiler()
	if err != nil { // once it is linked, a saved binary may serve as it is
		if unresolved := in.unresolved(src, b.Interface); unresolved != nil {
			return b, unresolved
		}
		return b, err
	}
	if o.mustCompile() {
		return b, b.compile(cc, &in, src, o)
	}
	key := cache.KeyOf(target[:], cc.identity, code)
	store, cacheErr := cache.Open()
	if cacheErr == nil {
		if data, found := store.Get(key); found {
			if cached, err := openNative(data); err == nil {
				b.Data = data
				b.Notes = append(append(b.Notes, cached.notes...), "loaded from the cache")
				return b, nil
			}
		}
	}
	if err := b.compile(cc, &in, src, o); err != nil {
		return b, err
	}
	if cacheErr == nil {
		cacheErr = store.Put(key, b.Data)
	}
	if cacheErr != nil {
		b.note("not cached: " + cacheErr.Error())
	}
	return b, nil
}

func keepForDebugger(path string, file cgen.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, file.Text, 0o600)
}

func (b *Binary) note(text string) { b.Notes = append(b.Notes, text) }

func (b *Binary) compile(cc *cCompiler, in *Input, src *spirv.Module, o *options) (err error) {
	defer func() { // the caller is a driver, in somebody else's process
		if r := recover(); r != nil {
			err = fmt.Errorf("a bug in the CPU device's compiler: %v\n%s", r, debug.Stack())
		}
	}()
	link, err := in.link(src, b.Interface)
	if err != nil {
		return err
	}
	d, err := newDump(o, cc, b.Code)
	if err != nil {
		return err
	}
	if d != nil {
		b.note("the IR and the C are in " + d.dir)
	}
	m, notes, err := translate(link, o, d)
	if err != nil {
		return err
	}
	b.Notes = append(b.Notes, notes...)
	printing := o.printing(b.Code)
	files, lines := cgen.Files(m, printing)
	if o.forDebugger() {
		if err := keepForDebugger(printing.Path, files[0]); err != nil {
			return fmt.Errorf("keep the generated C in %s: %w", settings.DebugDir, err)
		}
		b.note("the generated C is in " + printing.Path)
	}
	extra := o.flags
	if lines != nil {
		extra = slices.Concat(extra, cc.lineFlags(m, o.forDebugger()))
	}
	if d != nil {
		if err := d.writeC(files, extra); err != nil {
			return err
		}
	}
	object, err := cc.compile(files, extra, layoutFlags(m))
	if err != nil {
		return err
	}
	names := make([]rename, 0, len(m.Kernels)+len(m.Exports))
	for i, k := range m.Kernels {
		names = append(names, rename{cgen.EntryName(i), k.Name})
	}
	for i, g := range m.Exports[:len(b.Interface.Variables)] {
		names = append(names, rename{cgen.GlobalName(g), b.Interface.Variables[i].Name})
	}
	b.Data, err = finishNative(object, names, native{spirv: b.Code, notes: notes, lines: lines}, o.key())
	if err != nil {
		return fmt.Errorf("the output of %s: %w", cc.path, err)
	}
	b.note("built with " + cc.path)
	return nil
}
