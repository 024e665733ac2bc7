package spirv

import "slices"

// This file edits a module's notes (names, decorations and execution modes), and its linkage, entry points and
// stamps. A stamp is an OpSourceExtension in which zeoffload records a fact about the module.

// note attaches a name, a decoration or an execution mode to the id that it targets.
func (e *Editor) note(in *Inst) {
	if slot := e.slot(in.ID(0)); slot != nil {
		slot.notes = append(slot.notes, in)
	}
}

// DropNotes removes those of id's names, decorations and execution modes that match.
func (e *Editor) DropNotes(id ID, match func(*Inst) bool) {
	if slot := e.slot(id); slot != nil {
		slot.notes = slices.DeleteFunc(slot.notes, match)
	}
}

// SetName gives id a debug name.
func (e *Editor) SetName(id ID, name string) {
	e.DropNotes(id, func(in *Inst) bool { return in.Op == OpName })
	e.note(&Inst{Op: OpName, Args: append([]uint32{uint32(id)}, Words(name)...)})
}

// Decorate gives id a decoration, replacing any other of that kind.
func (e *Editor) Decorate(id ID, kind Decoration, operands ...uint32) {
	e.Undecorate(id, kind)
	e.note(&Inst{Op: OpDecorate, Args: append([]uint32{uint32(id), uint32(kind)}, operands...)})
}

// CopyDecorations copies every decoration of from to id.
func (e *Editor) CopyDecorations(id, from ID) {
	for _, in := range e.entity(from).notes {
		if in.Op == OpDecorate {
			e.note(&Inst{Op: OpDecorate, Args: append([]uint32{uint32(id)}, in.Args[1:]...)})
		}
	}
}

// Undecorate removes id's decorations of one kind.
func (e *Editor) Undecorate(id ID, kind Decoration) {
	e.DropNotes(id, func(in *Inst) bool { return in.Op == OpDecorate && Decoration(in.Args[1]) == kind })
}

// SetLinkage sets the name and the linkage of a function or a variable.
func (e *Editor) SetLinkage(id ID, name string, linkage Linkage) {
	e.SetName(id, name)
	if linkage == Internal {
		e.Undecorate(id, DecorationLinkageAttributes)
		return
	}
	kind := uint32(exportType)
	if linkage == Imported {
		kind = importType
	}
	e.Require(CapabilityLinkage)
	e.Decorate(id, DecorationLinkageAttributes, append(Words(name), kind)...)
}

// AddKernel makes a function an entry point.
func (e *Editor) AddKernel(id ID, name string) {
	args := append([]uint32{uint32(ExecutionModelKernel), uint32(id)}, Words(name)...)
	e.entryPoints = append(e.entryPoints, &Inst{Op: OpEntryPoint, Args: args})
}

// DropKernels turns the entry points that match into ordinary functions.
func (e *Editor) DropKernels(match func(Symbol) bool) {
	e.entryPoints = slices.DeleteFunc(e.entryPoints, func(in *Inst) bool {
		name, _ := in.Text(2)
		if !match(Symbol{name, in.ID(1)}) {
			return false
		}
		e.DropNotes(in.ID(1), func(note *Inst) bool { return note.Op == OpExecutionMode || note.Op == OpExecutionModeId })
		return true
	})
}

// Stamp records a fact about how the module was made, as an OpSourceExtension.
func (e *Editor) Stamp(text string) {
	if !slices.Contains(e.Stamps(), text) {
		e.sources = append(e.sources, &Inst{Op: OpSourceExtension, Args: Words(text)})
	}
}

// Unstamp removes the source extensions that match.
func (e *Editor) Unstamp(match func(text string) bool) {
	e.sources = slices.DeleteFunc(e.sources, func(in *Inst) bool {
		text, _ := in.Text(0)
		return in.Op == OpSourceExtension && match(text)
	})
}

// Stamps returns the module's source extensions.
func (e *Editor) Stamps() (texts []string) {
	for _, in := range e.sources {
		if in.Op == OpSourceExtension {
			text, _ := in.Text(0)
			texts = append(texts, text)
		}
	}
	return texts
}

// IsLinked reports whether spirv-link made the module from several files.
func (e *Editor) IsLinked() bool {
	const spirvLink = 17 // its id in the Khronos registry of generators
	files := 0
	for _, in := range e.sources {
		if in.Op == OpSource {
			files++
		}
	}
	tool, _ := e.Generator()
	return tool == spirvLink && files != 1
}

// SetLinkOnce exports a function or a variable that other modules may define too.
func (e *Editor) SetLinkOnce(id ID, name string) {
	e.Require(CapabilityLinkage)
	e.RequireExtension(LinkOnceExtension)
	e.Decorate(id, DecorationLinkageAttributes, append(Words(name), linkOnceType)...)
}

// LinkOnceExtension is the extension that a module with LinkOnceODR symbols must declare.
const LinkOnceExtension = "SPV_KHR_linkonce_odr"

// IsOpenMP reports whether LLVM's back end compiled the module from OpenMP. The back end records the source
// language of such a module as OpenCL C++.
func (e *Editor) IsOpenMP() bool {
	const openCLCPP = 4
	return slices.ContainsFunc(e.sources, func(in *Inst) bool { return in.Op == OpSource && in.Args[0] == openCLCPP })
}
