package spirv

import (
	"iter"
	"strings"
)

// pattern describes an instruction's operands, so that the ids among them can be found. It has a letter for
// each operand: i for an id, n for a literal word, s for a string and m for a memory operand. The letters after
// a star repeat, so OpPhi is "*ii". Any words beyond the pattern are literals.
type pattern string

// The bits of a memory operand's mask that each add a word after the mask.
const (
	alignedAccess = 0x2
	accessWithIDs = 0x8 | 0x10 | 0x10000 | 0x20000 // two scopes, and two lists of aliases
)

// Operands yields a pointer to each word of an instruction's Args that is an id. It yields nothing for an
// unknown opcode.
func (m *Module) Operands(in *Inst) iter.Seq[*uint32] {
	return func(yield func(*uint32) bool) {
		p, _ := m.patternOf(in)
		fixed, repeated, _ := strings.Cut(string(p), "*")
		at := 0
		for letters := fixed; at < len(in.Args); letters = letters[1:] {
			if letters == "" {
				letters = repeated
			}
			if letters == "" {
				return
			}
			ids := 0
			switch letters[0] {
			case 'i':
				ids = 1
			case 'n':
				at++
			case 's':
				_, at = in.Text(at)
			case 'm':
				mask := in.Args[at]
				at += 1 + int(mask&alignedAccess)/alignedAccess
				for bits := mask & accessWithIDs; bits != 0; bits &= bits - 1 {
					ids++
				}
			}
			for ; ids > 0 && at < len(in.Args); ids-- {
				if !yield(&in.Args[at]) {
					return
				}
				at++
			}
		}
	}
}

// patternOf returns an instruction's pattern. It reports false if the instruction's operands are unknown.
func (m *Module) patternOf(in *Inst) (pattern, bool) {
	s := in.Op.shape()
	if s == nil {
		return "", false
	}
	switch in.Op {
	case OpSpecConstantOp:
		inner := Op(in.Args[0]).shape()
		if inner == nil {
			return "", false
		}
		return "n" + inner.operands, true
	case OpSwitch:
		return "ii*" + pattern(strings.Repeat("n", m.caseWords(in.ID(0)))) + "i", true
	case OpExtInst, OpExtInstWithForwardRefsKHR:
		return m.extendedPattern(in)
	}
	return s.operands, true
}

// caseWords returns the number of words in each case literal of a switch on selector.
func (m *Module) caseWords(selector ID) int {
	const most = 1024
	if t := m.Def(m.TypeOf(selector)); t != nil && t.Op == OpTypeInt {
		return int(min((uint64(t.Args[0])+31)/32, most))
	}
	return 1
}

func (m *Module) extendedPattern(in *Inst) (pattern, bool) {
	set := m.Def(in.ID(0))
	if set == nil {
		return "", false
	}
	var special map[uint32]pattern
	switch name, _ := set.Text(0); {
	case name == "OpenCL.std":
		special = openCLStdOperands
	case name == "OpenCL.DebugInfo.100", name == "SPIRV.debug":
		special = debugInfoOperands
	case !strings.HasPrefix(name, "NonSemantic."): // such a set takes only ids
		return "", false
	}
	if p, ok := special[in.Args[1]]; ok {
		return "in" + p, true
	}
	return "in*i", true
}
