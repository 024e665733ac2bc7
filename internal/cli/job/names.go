package job

import (
	"fmt"
	"regexp"
	"strconv"
)

// The driver knows a buffer only by its address. The job adds the name that the user gave it:
//
//	the device buffer of 24 bytes at 0x7f0000001000 (buffer "scores")
//
// The name comes last, so that a test case which expects the driver's words still finds them.

var (
	bufferName     = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
	bufferInReport = regexp.MustCompile(`buffer of \d+ bytes? at 0x([0-9a-f]+)`)
	addedName      = regexp.MustCompile(` \(buffer "[^"]*"\)`)
)

// IsBufferName reports whether a word can name a buffer.
func IsBufferName(word string) bool { return bufferName.MatchString(word) && word != "null" }

// WithoutNames removes the names that a job has added to its error.
func WithoutNames(text string) string { return addedName.ReplaceAllString(text, "") }

// namedError is an error whose text has the names of buffers.
type namedError struct {
	text  string
	cause error
}

func (e namedError) Error() string { return e.text }
func (e namedError) Unwrap() error { return e.cause }

// nameBuffers adds a name to each of the job's buffers that an error mentions.
func (r *runner) nameBuffers(err error) error {
	if err == nil {
		return nil
	}
	text := bufferInReport.ReplaceAllStringFunc(err.Error(), func(phrase string) string {
		address, _ := strconv.ParseUint(bufferInReport.FindStringSubmatch(phrase)[1], 16, 64)
		for i, m := range r.memory {
			if m.Address() == address {
				return fmt.Sprintf("%s (buffer %q)", phrase, r.Buffers[i].Name)
			}
		}
		return phrase
	})
	return namedError{text, err}
}
