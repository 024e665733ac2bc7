// Package compiler turns SPIR-V into the CPU device's native binary: it runs the
// stages in its subfolders and the system's C compiler, and keeps the result on disk.
package compiler

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeoffload/zeoffload/internal/cache"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Binary is a shared object that follows abi.h, with the interface that names its parts.
type Binary struct {
	Data      []byte
	Interface *spirv.Interface
	Notes     []string // for the build log
}

// FromSPIRV builds a module for this processor.
func FromSPIRV(code []byte) (*Binary, error) { return produce(code, nil) }

// FromNative takes a Binary's Data. One that was built by another release, or
// for another processor, is built again from the SPIR-V in it.
func FromNative(data []byte) (*Binary, error) {
	saved, err := openNative(data)
	if err != nil {
		return nil, err
	}
	return produce(saved.spirv, saved)
}

func produce(code []byte, saved *native) (*Binary, error) {
	src, err := spirv.Parse(code)
	if err != nil {
		return nil, err
	}
	b := &Binary{}
	if b.Interface, err = src.Interface(); err != nil {
		return nil, err
	}
	o, err := readOptions()
	if err != nil {
		return nil, err
	}
	target := o.key()
	if saved != nil {
		if bytes.Equal(saved.target, target[:]) && o.debugDir == "" {
			b.Data, b.Notes = saved.data, saved.notes
			return b, nil
		}
		b.note("the native binary is for another processor or release; building its SPIR-V")
	}
	cc, err := findCompiler()
	if err != nil {
		return nil, err
	}
	if o.debugDir != "" { // the cache doesn't hold the C
		return b, b.compile(cc, src, code, o)
	}
	key := cache.KeyOf(target[:], cc.identity, code)
	store, cacheErr := cache.Open()
	if cacheErr == nil {
		if data, found := store.Get(key); found {
			if cached, err := openNative(data); err == nil {
				b.Data, b.Notes = data, append(append(b.Notes, cached.notes...), "loaded from the cache")
				return b, nil
			}
		}
	}
	if err := b.compile(cc, src, code, o); err != nil {
		return nil, err
	}
	if cacheErr == nil {
		cacheErr = store.Put(key, b.Data)
	}
	if cacheErr != nil {
		b.note("not cached: " + cacheErr.Error())
	}
	return b, nil
}

func (b *Binary) note(text string) { b.Notes = append(b.Notes, text) }

func (b *Binary) compile(cc *cCompiler, src *spirv.Module, code []byte, o *options) error {
	m, notes, err := translate(src, b.Interface, o)
	if err != nil {
		return err
	}
	b.Notes = append(b.Notes, notes...)
	source := cgen.Source(m, o.printing())
	if o.debugDir != "" {
		path, err := keepSource(o.debugDir, code, source)
		if err != nil {
			return fmt.Errorf("keep the generated C in %s: %w", DebugVariable, err)
		}
		b.note("the generated C is in " + path)
		source = append(cgen.Origin(path), source...)
	}
	object, err := cc.compile(source, o.flags...)
	if err != nil {
		return err
	}
	names := make([]rename, 0, len(m.Kernels)+len(m.Exports))
	for i, k := range m.Kernels {
		names = append(names, rename{cgen.EntryName(i), k.Name})
	}
	for i, g := range m.Exports {
		names = append(names, rename{cgen.GlobalName(g), b.Interface.Variables[i].Name})
	}
	if b.Data, err = finishNative(object, names, native{spirv: code, notes: notes}, o.key()); err != nil {
		return fmt.Errorf("the output of %s: %w", cc.path, err)
	}
	b.note("built with " + cc.path)
	return nil
}

// keepSource saves the C of a module under a name that its SPIR-V gives.
func keepSource(dir string, code, source []byte) (string, error) {
	key := cache.KeyOf(code)
	path, err := filepath.Abs(filepath.Join(dir, fmt.Sprintf("module-%x.c", key[:8])))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, source, 0o600)
	}
	return path, err
}
