// Package bench times several implementations of the same work side by side, and prints a table of their times
// and ratios. Timings on a shared machine drift, so the contenders are interleaved in one run, and are compared
// by their medians.
package bench

import (
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Contender is one way to do the work.
type Contender struct {
	Name  string
	Run   func() error
	Setup func() error // if set, runs untimed before each Run
}

// Result summarises the times of one contender's runs.
type Result struct {
	Name         string
	Median, Best time.Duration
}

const (
	rounds = 7
	// Runtimes keep their threads spinning after a launch. This pause keeps those threads from slowing the next
	// contender.
	settle = 10 * time.Millisecond
)

// Compare times the contenders, for about budget in total. They are interleaved, so that a busy period on the
// machine affects them all alike. Each runs once to warm up, and then at least once in each of seven rounds.
func Compare(budget time.Duration, contenders ...Contender) ([]Result, error) {
	slot := budget / time.Duration(rounds*len(contenders))
	samples := make([][]time.Duration, len(contenders))
	for round := range 1 + rounds {
		for i, c := range contenders {
			time.Sleep(settle)
			for start := time.Now(); ; {
				took, err := c.once()
				if err != nil {
					return nil, fmt.Errorf("%s: %w", c.Name, err)
				}
				if round == 0 { // the warm-up
					break
				}
				samples[i] = append(samples[i], took)
				if time.Since(start) >= slot {
					break
				}
			}
		}
	}
	results := make([]Result, len(contenders))
	for i, s := range samples {
		slices.Sort(s)
		results[i] = Result{contenders[i].Name, s[len(s)/2], s[0]}
	}
	return results, nil
}

func (c Contender) once() (time.Duration, error) {
	if c.Setup != nil {
		if err := c.Setup(); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	err := c.Run()
	return time.Since(start), err
}

// Speedup is how many times faster r is than peer, by their medians.
func (r Result) Speedup(peer Result) float64 { return float64(peer.Median) / float64(r.Median) }

// Table has a row for each comparison. The first contender is ours, and the rest are peers.
type Table struct {
	names []string
	rows  []row
}

type row struct {
	title   string
	results []Result
}

// Add adds a row. It may lack some of the peers.
func (t *Table) Add(title string, results []Result) {
	for _, r := range results {
		if !slices.Contains(t.names, r.Name) {
			t.names = append(t.names, r.Name)
		}
	}
	t.rows = append(t.rows, row{title, results})
}

// Print writes the table. Each peer's median is followed by our speedup over that peer.
func (t *Table) Print(w io.Writer) error {
	var text strings.Builder
	text.WriteString("median")
	for i, name := range t.names {
		text.WriteString("\t" + name)
		if i > 0 {
			text.WriteString("\tour speed")
		}
	}
	for _, r := range t.rows {
		text.WriteString("\n" + r.title)
		for column, name := range t.names {
			took, ratio := "-", "-"
			if i := slices.IndexFunc(r.results, func(r Result) bool { return r.Name == name }); i >= 0 {
				took = Format(r.results[i].Median)
				ratio = fmt.Sprintf("%.2fx", r.results[0].Speedup(r.results[i]))
			}
			text.WriteString("\t" + took)
			if column > 0 {
				text.WriteString("\t" + ratio)
			}
		}
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprintln(columns, text.String()); err != nil {
		return err
	}
	return columns.Flush()
}

// Format rounds a time to three digits.
func Format(d time.Duration) string {
	unit := time.Duration(1)
	for d >= 1000*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}

// Check ends a benchmark program on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must returns v, or ends a benchmark program on an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}
