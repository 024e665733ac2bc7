// Package coverage finds out which source lines a job runs. A Tracker instruments the job's images, and turns their
// counters into a Profile. The profiles of many jobs are merged, and then summarised or written as LCOV.
package coverage

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv/cover"
)

// Part is a kernel, or an image's constructors or destructors, with all that they may call.
type Part struct {
	File string // the source in which it starts
	Name string
}

// The names of the parts that are not kernels.
const (
	Constructors = "(constructors)"
	Destructors  = "(destructors)"
)

// Counts says how often each line ran. A line that has code and never ran has the count 0.
type Counts map[cover.Line]uint64

// Profile has the counts of each part, and of all the code, including what no part calls.
type Profile struct {
	Parts map[Part]Counts
	All   Counts
}

// NewProfile returns an empty profile.
func NewProfile() *Profile { return &Profile{map[Part]Counts{}, Counts{}} }

// Merge adds another profile's counts to p.
func (p *Profile) Merge(other *Profile) {
	p.All.add(other.All)
	for part, counts := range other.Parts {
		p.of(part).add(counts)
	}
}

func (p *Profile) of(part Part) Counts {
	if p.Parts[part] == nil {
		p.Parts[part] = Counts{}
	}
	return p.Parts[part]
}

func (c Counts) add(other Counts) {
	for line, n := range other {
		c[line] += n
	}
}

func (c Counts) sorted() []cover.Line {
	return slices.SortedFunc(maps.Keys(c), func(a, b cover.Line) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Number-b.Number)
	})
}

// Share is how many lines a part has, and which of them never ran.
type Share struct {
	Part
	Lines  int
	Missed []cover.Line
}

func (c Counts) share(part Part) Share {
	return Share{part, len(c), slices.DeleteFunc(c.sorted(), func(line cover.Line) bool { return c[line] > 0 })}
}

// Shares returns the share of each part, in order of file and name, and that of all the code.
func (p *Profile) Shares() (parts []Share, total Share) {
	for part, counts := range p.Parts {
		parts = append(parts, counts.share(part))
	}
	slices.SortFunc(parts, func(a, b Share) int {
		return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Name, b.Name))
	})
	return parts, p.All.share(Part{})
}

// LCOV returns the profile as a tracefile, which genhtml and CI services read.
func (p *Profile) LCOV() []byte {
	var out bytes.Buffer
	lines := p.All.sorted()
	for len(lines) > 0 {
		file := lines[0].File
		fmt.Fprintf(&out, "SF:%s\n", strings.NewReplacer("\n", "?", "\r", "?").Replace(file)) // the format has no escapes
		found, hit := 0, 0
		for ; found < len(lines) && lines[found].File == file; found++ {
			count := p.All[lines[found]]
			fmt.Fprintf(&out, "DA:%d,%d\n", lines[found].Number, count)
			if count > 0 {
				hit++
			}
		}
		fmt.Fprintf(&out, "LF:%d\nLH:%d\nend_of_record\n", found, hit)
		lines = lines[found:]
	}
	return out.Bytes()
}
