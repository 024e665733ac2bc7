// Package compiler turns SPIR-V into the CPU device's native binary: it runs the
// stages in its subfolders and the system's C compiler, and keeps the result on disk.
package compiler

import (
	"bytes"
	"fmt"

	"github.com/zeoffload/zeoffload/internal/cache"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/barrier"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/cpu/compiler/lower"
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
	target := thisTarget()
	if saved != nil {
		if bytes.Equal(saved.target, target[:]) {
			b.Data = saved.data
			return b, nil
		}
		b.note("the native binary is for another processor or release; building its SPIR-V")
	}
	cc, err := findCompiler()
	if err != nil {
		return nil, err
	}
	key := cache.KeyOf(target[:], cc.identity, code)
	store, cacheErr := cache.Open()
	if cacheErr == nil {
		var found bool
		if b.Data, found = store.Get(key); found {
			b.note("loaded from the cache")
			return b, nil
		}
	}
	if err := b.compile(cc, src, code, target); err != nil {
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

func (b *Binary) compile(cc *cCompiler, src *spirv.Module, code []byte, target cache.Key) error {
	m, err := translate(src, b.Interface)
	if err != nil {
		return err
	}
	object, err := cc.compile(cgen.Source(m))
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
	if b.Data, err = finishNative(object, names, code, target); err != nil {
		return fmt.Errorf("the output of %s: %w", cc.path, err)
	}
	b.note("built with " + cc.path)
	return nil
}

func translate(src *spirv.Module, face *spirv.Interface) (*ir.Module, error) {
	m, err := lower.Module(src, face)
	if err != nil {
		return nil, err
	}
	return m, barrier.Split(m)
}
