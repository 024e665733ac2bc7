package omptarget

import (
	"regexp"
	"strconv"
)

// exitCall is how the CPU device reports exit. Only text crosses Level Zero.
var exitCall = regexp.MustCompile(`(?m)(?:: in .*|kernel "[^"]*"): called exit\((-?\d+)\)$`)

// ExitStatus tells whether an error is device code's call of exit, and with what status.
func ExitStatus(err error) (status int, exited bool) {
	m := exitCall.FindStringSubmatch(err.Error())
	if m == nil {
		return 0, false
	}
	status, err = strconv.Atoi(m[1])
	return status, err == nil
}
