package testcase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// Result is the outcome of one of a case's jobs.
type Result struct {
	Values []*job.Value
	Output string // what the device printed
	Error  string // or ""
}

func (r *Result) bySlot() map[slot]*job.Value {
	all := map[slot]*job.Value{}
	for _, v := range r.Values {
		all[slot{v.Buffer, v.Index}] = v
	}
	return all
}

func (c *Case) describe(s slot) string {
	if s.buffer {
		return "buffer " + c.job.Buffers[s.index].Name
	}
	w := c.job.Watches[s.index]
	return fmt.Sprintf("global %s after %s", w.Global.Name, w.After)
}

// wanted returns the expected values, from their file if need be. They have no Data if none are recorded yet.
// The warning is that of values.File.Read.
func (e *expect) wanted() (want values.Array, warning string, err error) {
	if e.file.Path == "" {
		return e.want, "", nil
	}
	return e.file.Read(e.want.Type)
}

// judgeError returns "" if the job's error, or the lack of one, is what the case expects.
func (c *Case) judgeError(r *Result) string {
	switch {
	case c.error == nil:
		return r.Error
	case r.Error == "":
		return fmt.Sprintf("%s: got no error, want one with %q", c.doc.where(c.error), c.error.text)
	case !strings.Contains(c.withoutPaths(r.Error), c.error.text):
		return fmt.Sprintf("%s: want an error with %q, but got:\n%s", c.doc.where(c.error), c.error.text, r.Error)
	}
	return ""
}

// withoutPaths removes the case's file names from an error. Otherwise any error
// about a file named overflow.spv would match an expected "overflow". For the same reason it
// removes the names of buffers, unless the expected text has a quotation mark, as it must to ask for one.
func (c *Case) withoutPaths(text string) string {
	if !strings.Contains(c.error.text, `"`) {
		text = job.WithoutNames(text)
	}
	paths := c.inputs()
	slices.SortFunc(paths, func(a, b string) int { return len(b) - len(a) })
	for _, path := range paths {
		text = strings.ReplaceAll(text, path+":", "\x00")
		text = strings.ReplaceAll(text, " "+path+",", "\x00")
		text = strings.ReplaceAll(text, " "+path+" ", "\x00")
	}
	return text
}

// Judge returns each way in which a result differs from what the case expects. An expectation
// that has no values is a problem too, unless compared says that the result is to be compared with another.
func (c *Case) Judge(r *Result, compared bool) (problems []string) {
	if problem := c.judgeError(r); problem != "" {
		problems = append(problems, problem)
	}
	explained := len(problems) > 0 && r.Error != "" // an unexpected error accounts for any missing values and output
	got := r.bySlot()
	for _, e := range c.expects {
		var problem string
		want, warning, err := e.wanted()
		switch {
		case got[e.slot] == nil && explained:
		case got[e.slot] == nil:
			problem = "the error came first"
		case err != nil:
			problem = err.Error()
		case want.Data != nil:
			problem = values.Differ(got[e.slot].Array, want, e.tolerance)
		case !compared:
			problem = "no values to expect; give them, or record them with --update"
		}
		if problem != "" && warning != "" {
			problem += "\n" + warning
		}
		if problem != "" {
			problems = append(problems, fmt.Sprintf("%s: %s: %s", c.doc.where(e.at), c.describe(e.slot), problem))
		}
	}
	if c.output != nil && !explained {
		if problem := c.differ(r.Output, c.output.text); problem != "" {
			problems = append(problems, c.doc.where(c.output)+": output: "+problem)
		}
	}
	return problems
}

// Compare returns each way in which two results differ by more than the case's tolerances.
// It compares the named buffers, the globals that have expectations, and the output.
func (c *Case) Compare(got, want *Result) (problems []string) {
	if got.Error != "" || want.Error != "" { // errors are left to Judge
		return nil
	}
	wanted := want.bySlot()
	tolerances := map[slot]values.Tolerance{}
	for _, e := range c.expects {
		tolerances[e.slot] = e.tolerance
	}
	for _, v := range got.Values {
		s := slot{v.Buffer, v.Index}
		if problem := values.Differ(v.Array, wanted[s].Array, tolerances[s]); problem != "" {
			problems = append(problems, c.describe(s)+": "+problem)
		}
	}
	if problem := c.differ(got.Output, want.Output); problem != "" {
		problems = append(problems, "output: "+problem)
	}
	return problems
}

// differ compares two outputs line by line, and describes the difference as values.Differ does.
func (c *Case) differ(gotText, wantText string) string {
	got, want := slices.Collect(strings.Lines(gotText)), slices.Collect(strings.Lines(wantText))
	unit := "line"
	if c.anyOrder {
		slices.Sort(got)
		slices.Sort(want)
		unit = "sorted line"
	}
	line := func(lines []string, i int) string {
		if i >= len(lines) {
			return "the end"
		}
		return fmt.Sprintf("%.200q", lines[i])
	}
	total := max(len(got), len(want))
	first, count := 0, 0
	for i := total - 1; i >= 0; i-- {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			first = i
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%s %d: got %s, want %s (%d of %d differ)", unit, first+1, line(got, first), line(want, first), count, total)
}
