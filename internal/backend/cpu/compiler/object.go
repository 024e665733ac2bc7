package compiler

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// object is the C compiler's output for one target, with what will make it a native binary.
type object struct {
	data []byte
	cpubinary.Contents
	log []string // notes about this build, which are not saved
}

func (o *object) finish(cc *cCompiler) ([]byte, error) {
	data, err := cpubinary.New(o.data, o.Contents)
	if err != nil {
		return nil, fmt.Errorf("the output of %s: %w", cc.path, err)
	}
	return data, nil
}

// compileForHost builds a binary that suits only this model of processor.
func (b *Binary) compileForHost(cc *cCompiler, in *Input, src *spirv.Module, o *options) error {
	built, err := b.compile(cc, in, src, b.Interface, o)
	if err != nil {
		return err
	}
	b.Notes = slices.Concat(b.Notes, built.log, built.Notes)
	b.Refused = built.Refused
	built.SPIRV = b.Code
	built.Target = o.key()
	b.Data, err = built.finish(cc)
	b.Object = b.Data
	return err
}

// compile runs the passes and the C compiler. It doesn't change b.
func (b *Binary) compile(cc *cCompiler, in *Input, src *spirv.Module, face *spirv.Interface, o *options) (_ *object, err error) {
	defer func() { // the caller is a driver, in somebody else's process
		if r := recover(); r != nil {
			err = fmt.Errorf("a bug in the CPU device's compiler: %v\n%s", r, debug.Stack())
		}
	}()
	link, err := in.link(src, face)
	if err != nil {
		return nil, err
	}
	d, err := newDump(o, cc, b.Code)
	if err != nil {
		return nil, err
	}
	built := &object{}
	if d != nil {
		built.log = append(built.log, "the IR and the C are in "+d.dir)
	}
	m, notes, err := translate(link, o, d)
	if err != nil {
		return nil, err
	}
	built.Notes = notes
	printing := o.printing(b.Code)
	files, lines := cgen.Files(m, printing)
	if o.forDebugger() {
		if err := keepForDebugger(printing.Path, files[0]); err != nil {
			return nil, fmt.Errorf("keep the generated C in %s: %w", settings.DebugDir, err)
		}
		built.log = append(built.log, "the generated C is in "+printing.Path)
	}
	flags := buildFlags{processor: o.processorFlags(), extra: o.flags, link: slices.Concat(layoutFlags(m), o.mathsFlags(files))}
	flags.portable = o.portable
	// A portable binary is built once, ahead of time.
	flags.hurries = !o.portable && slices.ContainsFunc(files, func(f cgen.File) bool { return f.Bulky }) && !cc.isClang()
	if lines != nil {
		flags.extra = slices.Concat(flags.extra, cc.lineFlags(m, o.forDebugger()))
		text, _ := json.Marshal(lines) // it has only strings and flags
		built.Extra = []cpubinary.Section{{Name: abi.LinesSection, Data: text}}
	}
	if d != nil {
		if err := d.writeC(files, flags); err != nil {
			return nil, err
		}
	}
	for i, k := range m.EntryPoints() {
		built.Names = append(built.Names, cpubinary.Rename{From: cgen.EntryName(i), To: k.Name})
		if k.Refusal != nil {
			built.Refused = append(built.Refused, cpubinary.Refusal{Kernel: i, Name: k.Name, Reason: k.Refusal.Error()})
		}
	}
	for i, g := range m.Exports[:min(len(face.Variables), len(m.Exports))] {
		built.Names = append(built.Names, cpubinary.Rename{From: cgen.GlobalName(g), To: face.Variables[i].Name})
	}
	built.data, err = cc.compile(files, flags)
	return built, err
}

func keepForDebugger(path string, file cgen.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, file.Text, 0o600)
}
