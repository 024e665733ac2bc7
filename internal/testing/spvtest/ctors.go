package spvtest

import (
	"fmt"
	"strings"
)

// Logging returns a module with constructors and destructors in clang 23's form, which record the order in
// which they run. Each symbol, such as "__init_array_object_f_101", gets a function that appends the symbol's
// index to the exported i32 array "log". The exported i32 "count" is the number of entries so far.
func Logging(symbols []string) []byte {
	var text strings.Builder
	text.WriteString(Preamble)
	fmt.Fprintf(&text, logGlobals, max(len(symbols), 1))
	for _, kind := range []string{"init", "fini"} {
		fmt.Fprintf(&text, tableGlobals, kind)
	}
	for i, symbol := range symbols {
		fmt.Fprintf(&text, entry, i, symbol)
	}
	for i := range symbols {
		fmt.Fprintf(&text, logger, i)
	}
	// The init kernel calls from start up to end; the fini kernel from end-1 down to start.
	fmt.Fprintf(&text, walker, "init", "start", "end", "%ahead", "%init.at")
	fmt.Fprintf(&text, walker, "fini", "end", "start", "%back", "%fini.next")
	return Assemble(text.String())
}

const logGlobals = `
%%length = OpConstant %%i32 %d
%%ahead = OpConstant %%i64 1 0
%%back = OpConstant %%i64 -1 -1
%%array = OpTypeArray %%i32 %%length
%%array* = OpTypePointer CrossWorkgroup %%array
%%code = OpTypePointer CodeSectionINTEL %%proc
%%code* = OpTypePointer CrossWorkgroup %%code
%%code** = OpTypePointer CrossWorkgroup %%code*
OpDecorate %%log LinkageAttributes "log" Export
%%log = OpVariable %%array* CrossWorkgroup
OpDecorate %%count LinkageAttributes "count" Export
%%count = OpVariable %%ptr CrossWorkgroup %%zero
`

const tableGlobals = `
OpEntryPoint Kernel %%%[1]s "spirv$device$%[1]s"
OpDecorate %%%[1]s.start LinkageAttributes "__%[1]s_array_start" Export
%%%[1]s.start = OpVariable %%code** CrossWorkgroup
OpDecorate %%%[1]s.end LinkageAttributes "__%[1]s_array_end" Export
%%%[1]s.end = OpVariable %%code** CrossWorkgroup
`

const entry = `
%%index%[1]d = OpConstant %%i32 %[1]d
%%address%[1]d = OpConstantFunctionPointerINTEL %%code %%function%[1]d
OpDecorate %%entry%[1]d LinkageAttributes %[2]q Export
%%entry%[1]d = OpVariable %%code* CrossWorkgroup %%address%[1]d
`

const logger = `
%%function%[1]d = OpFunction %%void None %%proc
%%label%[1]d = OpLabel
%%n%[1]d = OpLoad %%i32 %%count
%%place%[1]d = OpAccessChain %%ptr %%log %%n%[1]d
OpStore %%place%[1]d %%index%[1]d
%%more%[1]d = OpIAdd %%i32 %%n%[1]d %%one
OpStore %%count %%more%[1]d
OpReturn
OpFunctionEnd
`

const walker = `
%%%[1]s = OpFunction %%void None %%proc
%%%[1]s.entry = OpLabel
%%%[1]s.from = OpLoad %%code* %%%[1]s.%[2]s
%%%[1]s.to = OpLoad %%code* %%%[1]s.%[3]s
OpBranch %%%[1]s.loop
%%%[1]s.loop = OpLabel
%%%[1]s.at = OpPhi %%code* %%%[1]s.from %%%[1]s.entry %%%[1]s.next %%%[1]s.loop
%%%[1]s.next = OpPtrAccessChain %%code* %%%[1]s.at %[4]s
%%%[1]s.callee = OpLoad %%code %[5]s
%%%[1]s.result = OpFunctionPointerCallINTEL %%void %%%[1]s.callee
%%%[1]s.done = OpPtrEqual %%bool %%%[1]s.next %%%[1]s.to
OpBranchConditional %%%[1]s.done %%%[1]s.exit %%%[1]s.loop
%%%[1]s.exit = OpLabel
OpReturn
OpFunctionEnd
`
