package omptarget

import (
	"regexp"
	"strconv"
)

// exitCall matches the CPU device's report of a call of exit. Level Zero can pass the status only as text.
var exitCall = regexp.MustCompile(`(?m)(?:: in .*|kernel "[^"]*"): called exit\((-?\d+)\)$`)

// ExitStatus reports whether an error comes from device code calling exit, and with what status.
func ExitStatus(err error) (status int, exited bool) {
	m := exitCall.FindStringSubmatch(err.Error())
	if m == nil {
		return 0, false
	}
	status, err = strconv.Atoi(m[1])
	return status, err == nil
}
