package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/zeoffload/zeoffload/internal/cli/coverage"
)

type coverageReport struct {
	Kernels []shareEntry `json:"kernels"`
	Total   shareEntry   `json:"total"`
}

type shareEntry struct {
	Name    string      `json:"name,omitempty"`
	File    string      `json:"file,omitempty"`
	Lines   int         `json:"lines"`
	Covered int         `json:"covered"`
	Missed  []lineEntry `json:"missed"`
}

type lineEntry struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func reportCoverage(p *coverage.Profile) *coverageReport {
	parts, total := p.Shares()
	r := &coverageReport{Kernels: []shareEntry{}, Total: entryOf(total)}
	for _, part := range parts {
		r.Kernels = append(r.Kernels, entryOf(part))
	}
	return r
}

func entryOf(s coverage.Share) shareEntry {
	e := shareEntry{Name: s.Name, File: s.File, Lines: s.Lines, Covered: s.Lines - len(s.Missed), Missed: []lineEntry{}}
	for _, line := range s.Missed {
		e.Missed = append(e.Missed, lineEntry{line.File, line.Number})
	}
	return e
}

func (r *coverageReport) text() string {
	if r == nil || r.Total.Lines == 0 {
		return ""
	}
	var rows, table strings.Builder
	for _, e := range r.Kernels {
		fmt.Fprintf(&rows, "  %s\t%s\t%s\t%s\n", shortPath(e.File), printable(e.Name), e.share(), e.missedText())
	}
	fmt.Fprintf(&rows, "  total\t\t%s\t\n", r.Total.share())
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	_, _ = columns.Write([]byte(rows.String())) // it writes to memory
	_ = columns.Flush()
	out := "coverage:\n"
	for line := range strings.Lines(table.String()) {
		out += strings.TrimRight(line, " \n") + "\n"
	}
	return out
}

// share rounds down, so that 100% means every line.
func (e shareEntry) share() string {
	return fmt.Sprintf("%5.1f%%\t%d of %d lines", float64(1000*e.Covered/e.Lines)/10, e.Covered, e.Lines)
}

// missedText lists the first ranges of lines that never ran. It names a file only when the list moves to another.
func (e shareEntry) missedText() string {
	const shown = 8
	if e.Covered == 0 || len(e.Missed) == 0 {
		return ""
	}
	var ranges []string
	file := e.File
	for rest := e.Missed; len(rest) > 0; {
		first := rest[0]
		n := 1
		for n < len(rest) && rest[n] == (lineEntry{first.File, first.Line + n}) {
			n++
		}
		text := strconv.Itoa(first.Line)
		if n > 1 {
			text += fmt.Sprint("-", first.Line+n-1)
		}
		if first.File != file {
			file = first.File
			text = shortPath(file) + ":" + text
		}
		ranges = append(ranges, text)
		rest = rest[n:]
	}
	if len(ranges) > shown {
		ranges = append(ranges[:shown], "...")
	}
	return "not run: " + strings.Join(ranges, ", ")
}

// shortPath returns a printable path, which is relative if the file is under the current folder.
func shortPath(path string) string {
	here, _ := os.Getwd() // Rel fails without it
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return printable(path)
}
