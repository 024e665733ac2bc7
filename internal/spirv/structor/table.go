package structor

import (
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/spirv"
)

// This file reads llvm.global_ctors and llvm.global_dtors. A back end that doesn't lower these leaves them in
// the module, as arrays of {priority, function, key}. LLVM's back end makes each array a private variable, and
// clang 22 repeats that variable in every function of the file.

const rebuild = "build the image with zeoffload c++"

func (f *findings) findTables() {
	variables := slices.Clip(f.e.Variables)
	for _, function := range f.e.Functions {
		if len(function.Blocks) == 0 {
			continue
		}
		first := function.Blocks[0].Insts
		for i := range first {
			if first[i].Op == spirv.OpVariable && first[i].ID(1) != 0 {
				variables = append(variables, &first[i])
			}
		}
	}
	for _, p := range protocols {
		var tables [][]Entry
		for i, v := range variables {
			if f.e.Name(v.Result) == p.table {
				tables = append(tables, p.readTable(f.e, v.ID(1)))
				f.parts[v.Result] = true
				f.hasLocals = f.hasLocals || i >= len(f.e.Variables)
				f.isNormal = false
			}
		}
		f.entries = append(f.entries, p.mergeTables(f.e, tables)...)
	}
}

// readTable returns the rows of one array. An entry's Function is zero if its row has a null pointer.
func (p protocol) readTable(e *spirv.Editor, value spirv.ID) (entries []Entry) {
	table := e.Def(value)
	if table == nil || !isComposite(table) {
		spirv.Refuse("its %vs can't be recovered, as %s has no rows; %s", p.kind, p.table, rebuild)
	}
	for _, id := range table.Args {
		row := e.Defined(spirv.ID(id))
		priority, known := e.Literal(row.ID(0))
		if !isComposite(row) || !known || priority > DefaultPriority {
			spirv.Refuse("its %vs can't be recovered, as a row of %s has no priority from 0 to 65535; %s", p.kind, p.table, rebuild)
		}
		entries = append(entries, Entry{Kind: p.kind, Function: functionAt(e, row.ID(1)), Priority: uint16(priority)})
	}
	return entries
}

func isComposite(in *spirv.Inst) bool {
	return in.Op == spirv.OpConstantComposite || in.Op == spirv.OpSpecConstantComposite
}

// mergeTables concatenates the tables, and drops the repeated copies of each file's.
func (p protocol) mergeTables(e *spirv.Editor, tables [][]Entry) (entries []Entry) {
	if slices.ContainsFunc(slices.Concat(tables...), func(entry Entry) bool { return entry.Function == 0 }) {
		return p.recoverByName(e, tables[0])
	}
	seen := map[Entry]bool{}
	for _, entry := range slices.Concat(tables...) {
		if !seen[entry] {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries
}

// recoverByName handles a table whose function pointers are null, as they are without
// SPV_INTEL_function_pointers. The constructors that clang generates can be recognised by their names. If those
// account for every row and priority, they must be the table's functions. Otherwise the module is refused: a
// user's own __attribute__((constructor)) function can have any name.
func (p protocol) recoverByName(e *spirv.Editor, rows []Entry) (entries []Entry) {
	if e.IsLinked() {
		spirv.Refuse("its %vs can't be recovered, as %s has no pointers and the image was linked from several files; %s", p.kind, p.table, rebuild)
	}
	called := map[spirv.ID]bool{}
	for in := range e.All {
		if in.Op == spirv.OpFunctionCall {
			called[in.ID(0)] = true
		}
	}
	for _, function := range e.Functions {
		id := function.Def.Result
		if name := e.Name(id); !called[id] && p.isGenerated(name) {
			entries = append(entries, Entry{Kind: p.kind, Function: id, Priority: priorityOf(name)})
		}
	}
	named := slices.SortedFunc(slices.Values(entries), byPriority)
	listed := slices.SortedFunc(slices.Values(rows), byPriority)
	if slices.CompareFunc(named, listed, byPriority) != 0 {
		spirv.Refuse("its %vs can't be recovered: %s lists %d with no pointers, and %d can be found by name; %s",
			p.kind, p.table, len(rows), len(entries), rebuild)
	}
	return entries
}

func (p protocol) isGenerated(name string) bool {
	if p.kind == elfscan.Destructor {
		return strings.HasPrefix(name, StubPrefix) || strings.HasPrefix(name, "_GLOBAL__D_")
	}
	return strings.HasPrefix(name, InitializerPrefix) || clangConstructor.MatchString(name)
}
