// Package pass is what zeoffload's plugin does inside clang: it takes a device module from the
// front end to SPIR-V, round the faults of clang 22 and 23 on the way.
//
// Some of those faults are in the IR that the optimiser is given, so clang is told to skip its
// own optimiser, and this runs it. Others lose what the back end can't express, such as source
// lines and linkage. That is noted beforehand, and put into the SPIR-V afterwards.
package pass

import (
	"fmt"
	"os"
	"slices"

	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// dumpVariable names a file that gets the IR as the back end is about to.
const dumpVariable = "ZEOFFLOAD_DUMP_LLVM"

// unit is a module, and what must be remembered of it past the back end.
type unit struct {
	llvm.Module
	structors []namedEntry
	linkages  map[string]llvm.Linkage
	sizes     map[string]uint64
	addresses []address
	hidden    hiddenIntegers
	positions positions
	variables map[string]string // the names of private ones, by their stand-ins
}

// The steps, in order.
var (
	beforeOptimizer = []func(*unit){
		(*unit).borrowFromHost,
		(*unit).distributeAgain,
		(*unit).countPrinted,
		(*unit).keepLocalsPrivate,
		(*unit).matchPrivatesMaps,
		(*unit).defineAliases,
		(*unit).expandVariadics,
		(*unit).matchConventions,
		(*unit).keepCalls,
		(*unit).keepSecondResults,
		(*unit).dropVectorWidths,
		(*unit).takeStructors,
		(*unit).allowAliases,
		(*unit).tagLines,
	}
	afterOptimizer = []func(*unit){
		(*unit).disguiseImports,
		(*unit).dropEmptyArrays,
		(*unit).splitPointerVectors,
		(*unit).stepByWords,
		(*unit).castCodeByValue,
		(*unit).addThunks,
		(*unit).expandIntrinsics,
		(*unit).keepAtomicAccesses,
		(*unit).hideOddIntegers,
		(*unit).noteLinkage,
		(*unit).hideAddresses,
		(*unit).nameVariables,
		(*unit).keepRuntimeMemoryGeneric,
		(*unit).noteSizes,
		(*unit).markLines,
	}
	afterBackEnd = []func(*unit, *spirv.Editor){
		(*unit).restoreLines,
		(*unit).restoreOddIntegers,
		(*unit).restoreAddresses,
		(*unit).restoreNames,
		(*unit).restoreSizes,
		(*unit).bypassThunks,
		(*unit).revealImports,
		(*unit).restoreLinkage,
		(*unit).installStructors,
		(*unit).translateIndirectCalls,
	}
)

// Compile returns a module's SPIR-V.
func Compile(m llvm.Module) (code []byte, err error) {
	defer spirv.Catch(&err)
	u := &unit{Module: m}
	for _, step := range beforeOptimizer {
		step(u)
	}
	if err := m.RunPasses(u.pipeline()); err != nil {
		return nil, fmt.Errorf("optimise: %w", err)
	}
	for _, step := range afterOptimizer {
		step(u)
	}
	if path := os.Getenv(dumpVariable); path != "" {
		if err := os.WriteFile(path, []byte(m.String()), 0o666); err != nil {
			return nil, fmt.Errorf("%s: %w", dumpVariable, err)
		}
	}
	code, err = m.Emit()
	if err != nil {
		return nil, err
	}
	emitted, err := spirv.Parse(code)
	if err != nil {
		return nil, fmt.Errorf("the back end's output: %w", err)
	}
	e := emitted.Edit()
	for _, step := range afterBackEnd {
		step(u, e)
	}
	e.Stamp(repair.Trusted)
	prepare.Repair(e)
	e.Compact()
	return e.Bytes(), nil
}

// pipeline follows the user's choice of whether to optimise. The C API doesn't tell the
// level, but at -O0 clang marks its functions.
func (u *unit) pipeline() string {
	if slices.ContainsFunc(u.Functions(), func(f llvm.Value) bool { return f.HasAttribute("optnone") }) {
		return "default<O0>"
	}
	return "default<O2>"
}
