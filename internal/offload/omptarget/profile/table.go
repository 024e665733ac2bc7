package profile

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// table sums the time and the bytes of each site on each device.
type table struct {
	rows  []*row // in the order of their first events
	index map[rowKey]*row
}

type rowKey struct {
	site   *Site
	device int
}

type row struct {
	rowKey
	calls        int
	all, kernel  time.Duration
	to, from     copies
	lacksSources bool // it is a data directive, and may stand for several
}

type copies struct {
	duration time.Duration
	bytes    uint64
}

func (c *copies) add(more copies) {
	c.duration += more.duration
	c.bytes += more.bytes
}

func newTable() *table { return &table{index: map[rowKey]*row{}} }

func (t *table) add(e *Event) {
	root := cmp.Or(e.Parent, e)
	key := rowKey{root.Site, root.Device}
	r := t.index[key]
	if r == nil {
		isData := root.Kind == EnterData || root.Kind == ExitData || root.Kind == Update
		r = &row{rowKey: key, lacksSources: isData && root.Site.Position == ""}
		t.index[key] = r
		t.rows = append(t.rows, r)
	}
	switch {
	case e.Parent == nil:
		r.calls++
		r.all += e.Duration
	case e.Kind == Kernel:
		r.kernel += e.Duration
	case e.Kind == ToDevice, e.Kind == BetweenDevices:
		r.to.add(copies{e.Duration, e.Bytes})
	case e.Kind == FromDevice:
		r.from.add(copies{e.Duration, e.Bytes})
	}
}

// String returns the table, with the longest row first.
func (t *table) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "omptarget profile of process %d:\n", os.Getpid())
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(columns, "device\tcalls\ttotal ms\tkernel ms\tto ms\tto bytes\tfrom ms\tfrom bytes\t  construct")
	printRow := func(r *row, device, title string) {
		_, _ = fmt.Fprintf(columns, "%s\t%d\t%.3f\t%.3f\t%.3f\t%d\t%.3f\t%d\t  %s\n", device, r.calls, milliseconds(r.all), milliseconds(r.kernel),
			milliseconds(r.to.duration), r.to.bytes, milliseconds(r.from.duration), r.from.bytes, title)
	}
	var sum row
	slices.SortStableFunc(t.rows, func(a, b *row) int { return cmp.Compare(b.all, a.all) })
	for _, r := range t.rows {
		printRow(r, fmt.Sprint(r.device), r.site.title())
		sum.calls += r.calls
		sum.all += r.all
		sum.kernel += r.kernel
		sum.to.add(r.to)
		sum.from.add(r.from)
		sum.lacksSources = sum.lacksSources || r.lacksSources
	}
	printRow(&sum, "", "total")
	_ = columns.Flush() // a strings.Builder can't fail
	if sum.lacksSources {
		text.WriteString("Compile with -g to give each data directive a row of its own.\n")
	}
	return text.String()
}

func (s *Site) title() string {
	title := s.Name
	if s.Position != "" {
		title += " at " + s.Position
	}
	if s.Function != "" {
		title += " in " + s.Function
	}
	return title
}
