// Package pass is zeoffload's clang plugin. It compiles a device module from the front end's LLVM IR to SPIR-V,
// and works around the bugs of clang 22 and 23 on the way. Compile runs these stages:
//
//	beforeOptimizer -> LLVM's optimiser -> afterOptimizer -> LLVM's back end -> afterBackEnd
//
// The steps before the optimiser repair IR that it would otherwise miscompile. To get that chance, the plugin
// has clang skip its own optimiser, and runs the optimiser itself.
//
// The steps after the optimiser hide what the back end would drop or fail on, such as source lines, linkage and
// integers of odd widths. Most have a partner after the back end that puts the hidden information into the
// SPIR-V. For example:
//
//	%x = add i24 %a, %b   =>   %x = call i24 @__zeoffload_odd.0(%a, %b)   =>   %x = OpIAdd %i24 %a %b
//
// The back end passes the stand-in through unchanged, so the pair of steps preserves the meaning.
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

// dumpVariable is the environment variable that names a file for the IR that the back end gets.
const dumpVariable = "ZEOFFLOAD_DUMP_LLVM"

// unit is a module being compiled, with everything that the steps after the back end need to restore.
type unit struct {
	llvm.Module
	structors      []namedEntry
	linkages       map[string]llvm.Linkage
	sizes          map[string]uint64
	addresses      []address
	hidden         hiddenIntegers
	positions      positions
	variables      map[string]string     // the source names of private variables, by their stand-ins
	parameters     map[string]parameters // of each kernel
	hasOrderedSimd bool
}

// The steps, in order.
var (
	beforeOptimizer = []func(*unit){
		(*unit).noteParameters,
		(*unit).keepInlineDefinitions,
		(*unit).copyFromHostIR,
		(*unit).splitFusedLoops,
		(*unit).markLoopReductions,
		(*unit).returnPrintfLength,
		(*unit).keepLocalsPrivate,
		(*unit).localizeAllocated,
		(*unit).matchPrivatesMaps,
		(*unit).defineAliases,
		(*unit).expandVariadics,
		(*unit).matchConventions,
		(*unit).disableOpenMPOpt,
		(*unit).keepSecondResults,
		(*unit).dropVectorWidths,
		(*unit).noteOrderedSimd,
		(*unit).takeStructors,
		(*unit).dropNoAlias,
		(*unit).tagLines,
	}
	afterOptimizer = []func(*unit){
		(*unit).markSimdLoops,
		(*unit).disguiseImports,
		(*unit).dropEmptyArrays,
		(*unit).splitPointerVectors,
		(*unit).indexPointersAsWords,
		(*unit).castCodeViaIntegers,
		(*unit).addThunks,
		(*unit).expandIntrinsics,
		(*unit).renameAtomicExtrema,
		(*unit).indexAlignedHalves,
		(*unit).expandConversions,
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
		(*unit).restoreParameters,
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

// pipeline returns the optimiser's pipeline. The C API doesn't expose the user's -O level, but at -O0 clang
// marks its functions optnone.
func (u *unit) pipeline() string {
	if slices.ContainsFunc(u.Functions(), func(f llvm.Value) bool { return f.HasAttribute("optnone") }) {
		return "default<O0>"
	}
	return "default<O2>"
}
