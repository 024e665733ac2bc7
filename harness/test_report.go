package harness

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type testReport struct {
	Tests    []*testEntry    `json:"tests"`
	Passed   int             `json:"passed"`
	Failed   int             `json:"failed"`
	Skipped  int             `json:"skipped"`
	Coverage *coverageReport `json:"coverage,omitempty"`
	outcome
}

type status string

const (
	passed  status = "pass"
	failed  status = "fail"
	skipped status = "skip" // never started, after Ctrl-C
)

type testEntry struct {
	Name     string   `json:"name"`
	File     string   `json:"file"`
	Device   string   `json:"device"`
	Status   status   `json:"status"`
	Updated  bool     `json:"updated"`
	Seconds  float64  `json:"seconds"`
	Problems []string `json:"problems"`
	Output   string   `json:"output"` // what the device printed
	Log      string   `json:"log"`    // notices and warnings
}

func (e *testEntry) fail(problems ...string) {
	e.Problems = append(e.Problems, problems...)
	if len(problems) > 0 {
		e.Status = failed
	}
}

func (r *testReport) add(e *testEntry) {
	r.Tests = append(r.Tests, e)
	switch e.Status {
	case passed:
		r.Passed++
	case failed:
		r.Failed++
	case skipped:
		r.Skipped++
	}
}

// text is only the summary, because each entry was printed as it came.
func (r *testReport) text() string {
	if len(r.Tests) == 0 {
		return ""
	}
	counts := fmt.Sprintf("%d passed, %d failed", r.Passed, r.Failed)
	verdict := "PASS"
	if r.Error != "" {
		verdict = "FAIL"
	}
	if r.Skipped > 0 {
		counts += fmt.Sprintf(", %d skipped", r.Skipped)
	}
	return r.Coverage.text() + verdict + "\n" + counts + "\n"
}

func (e *testEntry) text(verbose bool) string {
	var out strings.Builder
	switch {
	case e.Status == skipped:
		return ""
	case e.Status == failed:
		fmt.Fprintf(&out, "--- FAIL: %s (%.2fs)\n", printable(e.Name), e.Seconds)
	case e.Updated:
		fmt.Fprintf(&out, "ok  \t%s\t%.3fs\t(updated)\n", printable(e.Name), e.Seconds)
	default:
		fmt.Fprintf(&out, "ok  \t%s\t%.3fs\n", printable(e.Name), e.Seconds)
	}
	indent := func(text string) {
		fmt.Fprintf(&out, "    %s\n", printableLines(strings.TrimSuffix(text, "\n"), "\n        "))
	}
	for _, problem := range e.Problems {
		indent(problem)
	}
	if e.Output != "" && (verbose || e.Status == failed) {
		indent("the device printed:\n" + abridge(e.Output, verbose))
	}
	if e.Log != "" {
		indent("log:\n" + abridge(e.Log, verbose))
	}
	return out.String()
}

// abridge cuts the middle out of a long text, unless verbose is set.
func abridge(text string, verbose bool) string {
	const kept = 15
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	if verbose || len(lines) <= 2*kept+1 {
		return text
	}
	head, tail := strings.Join(lines[:kept], ""), strings.Join(lines[len(lines)-kept:], "")
	return fmt.Sprintf("%s... (%d more lines; -v shows them)\n%s", head, len(lines)-2*kept, tail)
}

// junit returns the report in the dialect that Jenkins, GitLab and GitHub's actions read.
func (r *testReport) junit() ([]byte, error) {
	type reason struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Name    string  `xml:"name,attr"`
		Class   string  `xml:"classname,attr"`
		File    string  `xml:"file,attr"`
		Time    string  `xml:"time,attr"`
		Failure *reason `xml:"failure"`
		Skipped *reason `xml:"skipped"`
		Output  string  `xml:"system-out,omitempty"`
		Log     string  `xml:"system-err,omitempty"`
	}
	type testSuite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Errors   int        `xml:"errors,attr"`
		Skipped  int        `xml:"skipped,attr"`
		Time     string     `xml:"time,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	suite := testSuite{Name: "zeoffload", Tests: len(r.Tests), Failures: r.Failed, Skipped: r.Skipped}
	seconds := 0.0
	for _, e := range r.Tests {
		c := testCase{Name: e.Name, Class: e.File, File: e.File, Time: fmt.Sprintf("%.3f", e.Seconds), Output: e.Output, Log: e.Log}
		switch e.Status {
		case failed:
			c.Failure = &reason{e.Problems[0], strings.Join(e.Problems, "\n")}
		case skipped:
			c.Skipped = &reason{Message: "interrupted"}
		}
		suite.Cases = append(suite.Cases, c)
		seconds += e.Seconds
	}
	suite.Time = fmt.Sprintf("%.3f", seconds)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name  `xml:"testsuites"`
		Suite   testSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}
