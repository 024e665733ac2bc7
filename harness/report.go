package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// report is the result of a command.
type report interface {
	// text returns what to print at the end without --json.
	text() string
	setError(err error)
}

// outcome is the part that every report has.
type outcome struct {
	Error string `json:"error,omitempty"`
}

func (o *outcome) setError(err error) { o.Error = err.Error() }

// finish prints a report, which may be partial if err is set. It returns the command's error.
func (a *app) finish(r report, err error) error {
	if err != nil {
		r.setError(err)
	}
	var printErr error
	if a.json {
		encoder := json.NewEncoder(a.out)
		encoder.SetEscapeHTML(false)
		printErr = encoder.Encode(r)
	} else if text := r.text(); text != "" {
		_, printErr = a.out.WriteString(text)
	}
	if err := errors.Join(err, printErr); err != nil {
		return failure{err}
	}
	return nil
}

// notice prints a message on standard error. The message may quote an image, so control characters are escaped.
func notice(message string) { fmt.Fprintln(os.Stderr, "zeoffload: "+printableLines(message, "\n")) }

// printableLines applies printable to each line of a text, and joins the lines with separator.
func printableLines(text, separator string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, separator)
}

// printable returns text as it is, or quoted if it has control characters.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}
