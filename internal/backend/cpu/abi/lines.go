package abi

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// LinesSection holds a binary's Lines as JSON, if its image has source lines.
	LinesSection = ".zeoffload.lines"
	// StatementFile is the file that a binary's DWARF names for the user's code.
	// Its line n stands for Lines.Statements[n-1].
	StatementFile = "zeoffload-statement"
)

// Lines is what the driver needs, besides the C compiler's DWARF, to give a fault its place in the source.
type Lines struct {
	Statements []Statement
	// Files are the user's files that the DWARF names itself, as it does in a build for a debugger.
	Files [][]byte `json:",omitempty"`
}

// Statement describes statements of the generated C that come from the user's own code.
type Statement struct {
	Line Places `json:",omitempty"`
	// Accesses are the lines whose memory accesses the C compiler may have put in its instructions.
	Accesses Places `json:",omitempty"`
	// UsesParams is set if, where its function is inlined, the call's Accesses count too.
	UsesParams bool `json:",omitempty"`
	Calls      bool `json:",omitempty"`
}

// Places are lines of which one is meant, each as Place gives it. If one is empty, nothing is known.
type Places []string

// maxPlaces is how many alternatives are still worth telling.
const maxPlaces = 3

// Place returns file:line, with a name that is unsafe to print in quotes.
func Place(file string, line uint32) string {
	if file == "" || line == 0 {
		return ""
	}
	if !utf8.ValidString(file) || strings.ContainsFunc(file, func(r rune) bool { return !unicode.IsPrint(r) }) {
		file = strconv.Quote(file)
	}
	return file + ":" + strconv.FormatUint(uint64(line), 10)
}

// Union returns the places of both.
func (p Places) Union(other Places) Places {
	for _, place := range other {
		if !slices.Contains(p, place) {
			p = append(slices.Clip(p), place)
		}
	}
	if len(p) > maxPlaces || slices.Contains(p, "") {
		return Places{""}
	}
	return p
}

// String is empty if nothing is known.
func (p Places) String() string { return strings.Join(p, " or ") }
