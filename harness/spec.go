package harness

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/device"
)

// watch is a --watch.
type watch struct {
	name string
	t    scalar
}

func parseWatch(text string) (w watch, err error) {
	i := strings.LastIndexByte(text, ':') // a C++ name may have colons of its own
	if i <= 0 {
		return w, errors.New("expected NAME:TYPE, such as trace:i32")
	}
	w.name = text[:i]
	w.t, err = parseScalar(text[i+1:])
	return w, err
}

// argSpec is an --arg: a value to pass as it is, or else a buffer.
type argSpec struct {
	value device.Arg

	buffer bool
	t      scalar
	size   int    // of the buffer, in bytes
	data   []byte // nil for zeros
	file   string // to take data from
}

func parseArg(text string) (s argSpec, err error) {
	left, right, assigned := strings.Cut(text, "=")
	name, brackets, buffer := strings.Cut(strings.TrimSpace(left), "[")
	length, closed := strings.CutSuffix(brackets, "]")
	if name == "local" && assigned && !buffer {
		size, err := parseCount(right, math.MaxInt)
		return argSpec{value: device.Local(size)}, err
	}
	if buffer != closed || assigned == (length != "") {
		return s, errors.New("expected TYPE=VALUE, TYPE[COUNT], TYPE[]=VALUE,..., TYPE[]=@FILE or local=BYTES")
	}
	if s.t, err = parseScalar(name); err != nil {
		return s, err
	}
	s.buffer = buffer
	switch {
	case !buffer:
		bits, err := s.t.parse(right)
		s.value = s.t.arg(bits)
		return s, err
	case !assigned:
		count, err := parseCount(length, math.MaxInt/s.t.size)
		s.size = count * s.t.size
		return s, err
	case strings.HasPrefix(right, "@") && right != "@":
		s.file = right[1:]
		return s, nil
	}
	for item := range strings.SplitSeq(right, ",") {
		bits, err := s.t.parse(item)
		if err != nil {
			return s, err
		}
		s.data = s.t.append(s.data, bits)
	}
	s.size = len(s.data)
	return s, nil
}

// readFile fills a buffer that names a file with that file's bytes.
func (s *argSpec) readFile() (err error) {
	if s.file == "" {
		return nil
	}
	if s.data, err = os.ReadFile(s.file); err != nil {
		return err
	}
	if s.size = len(s.data); s.size == 0 || s.size%s.t.size != 0 {
		return fmt.Errorf("%s has %d bytes; expected one or more whole %v values, in binary", s.file, s.size, s.t)
	}
	return nil
}

func parseCount(text string, limit int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > limit {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, limit)
	}
	return n, nil
}

func parseDim(text string) (device.Dim, error) {
	var extents [3]int
	fields := strings.Split(text, ",")
	if len(fields) > len(extents) {
		return device.Dim{}, errors.New("expected X, X,Y or X,Y,Z")
	}
	for i, field := range fields {
		var err error
		if extents[i], err = parseCount(field, math.MaxUint32); err != nil {
			return device.Dim{}, err
		}
	}
	return device.Dim{X: extents[0], Y: extents[1], Z: extents[2]}, nil
}
