// Package printf formats a kernel's call of printf on the host, the same way for every back end.
// It takes C's conversions and OpenCL's vectors, in the C locale:
//
//	"%v2hd|%5.1f" with the arguments {7, 8} and 0.25    gives    "7,8|  0.2"
package printf

// #include "format.h"
import "C"

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unsafe"
)

// Arg is one scalar of the arguments. The CPU device's kernels write this layout.
type Arg struct {
	Bits  uint64 // a float is widened to a float64
	Size  uint32 // in bytes, as the kernel passed it
	Lanes uint32 // of the argument that starts here: at least one, and no more than there are
}

// Format returns what printf prints. text returns at most limit bytes of the string that an argument's
// bits stand for. A conversion that is malformed or has no argument is printed as it stands, and ok is then false.
func Format(format string, args []Arg, text func(bits uint64, limit int) string) (out []byte, ok bool) {
	p := printer{args: args, text: text}
	ok = p.format(format)
	return p.out, ok
}

// conversion matches a conversion specification of C, extended with OpenCL's vector size and its length
// modifier "hl".
var conversion = regexp.MustCompile(`^%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(?:v(\d+))?(hh|hl|h|ll|l|z|j|t|)([diouxXfFeEgGaAcsp%])`)

// maxField bounds a width or a precision.
const maxField = 1 << 20

type printer struct {
	out  []byte
	args []Arg
	text func(bits uint64, limit int) string
}

// format formats text with the arguments. If a conversion is malformed or has no argument, it is
// printed literally, and format reports false.
func (p *printer) format(text string) bool {
	ok := true
	for {
		at := strings.IndexByte(text, '%')
		if at < 0 {
			p.out = append(p.out, text...)
			return ok
		}
		p.out = append(p.out, text[:at]...)
		text = text[at:]
		converted := false
		m := conversion.FindStringSubmatch(text)
		if m != nil {
			converted = p.convert(m[1], m[2], m[3], m[5], m[6])
		}
		if converted {
			text = text[len(m[0]):]
		} else {
			p.out = append(p.out, '%')
			text = text[1:]
			ok = false
		}
	}
}

// next consumes the next argument, and returns its lanes. It returns nil if there is no argument left.
func (p *printer) next() (lanes []Arg) {
	if len(p.args) > 0 {
		lanes, p.args = p.args[:p.args[0].Lanes], p.args[p.args[0].Lanes:]
	}
	return lanes
}

// field parses a width or a precision. For a star, it consumes an argument.
func (p *printer) field(text string) (n int, ok bool) {
	if text != "*" {
		n, err := strconv.Atoi(cmp.Or(text, "0"))
		return n, err == nil && n <= maxField
	}
	lanes := p.next()
	if len(lanes) == 0 {
		return 0, false
	}
	n = int(int32(lanes[0].Bits))
	return n, -maxField <= n && n <= maxField
}

func (p *printer) convert(flags, widthText, precisionText, length, verb string) bool {
	if verb == "%" {
		p.out = append(p.out, '%')
		return true
	}
	width, ok := p.field(widthText)
	if width < 0 {
		flags += "-"
		width = -width
	}
	spec := "%" + flags
	precision := -1
	if width > 0 {
		spec += strconv.Itoa(width)
	}
	if precisionText != "" && ok {
		precision, ok = p.field(precisionText[1:])
		if precision >= 0 {
			spec += "." + strconv.Itoa(precision)
		}
	}
	lanes := p.next()
	if !ok || len(lanes) == 0 {
		return false
	}
	for i := range lanes {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		switch arg := &lanes[i]; verb {
		case "s":
			p.pad(p.stringOf(arg, precision), width, strings.Contains(flags, "-"))
		case "c", "p":
			p.number(spec+verb, arg.Bits, false)
		case "d", "i", "o", "u", "x", "X":
			p.number(spec+"ll"+verb, integer(arg, length, verb == "d" || verb == "i"), false)
		default:
			p.number(spec+verb, arg.Bits, true)
		}
	}
	return true
}

func (p *printer) stringOf(arg *Arg, precision int) string {
	if arg.Bits == 0 {
		return "(null)"
	}
	if precision < 0 {
		precision = math.MaxInt
	}
	return p.text(arg.Bits, precision)
}

func (p *printer) pad(s string, width int, left bool) {
	spaces := strings.Repeat(" ", max(width-len(s), 0))
	if left {
		s, spaces = spaces, s
	}
	p.out = append(append(p.out, spaces...), s...)
}

// integer sign- or zero-extends an argument, from its own size or the length modifier's, whichever is smaller.
func integer(arg *Arg, length string, signed bool) uint64 {
	var size uint32
	switch length {
	case "hh":
		size = 1
	case "h":
		size = 2
	case "hl", "":
		size = 4
	default:
		size = 8
	}
	shift := 64 - 8*min(size, arg.Size)
	if signed {
		return uint64(int64(arg.Bits<<shift) >> shift)
	}
	return arg.Bits << shift >> shift
}

// number formats a number with the C library's snprintf, whose rules OpenCL's printf follows.
func (p *printer) number(spec string, bits uint64, float bool) {
	cSpec := (*C.char)(unsafe.Pointer(unsafe.SliceData(append([]byte(spec), 0))))
	for buf := make([]byte, 64); ; {
		out, size := (*C.char)(unsafe.Pointer(&buf[0])), C.size_t(len(buf))
		var n C.int
		if float {
			n = C.zo_format_float(out, size, cSpec, C.double(math.Float64frombits(bits)))
		} else {
			n = C.zo_format_int(out, size, cSpec, C.uint64_t(bits))
		}
		if int(n) < len(buf) {
			p.out = append(p.out, buf[:max(n, 0)]...)
			return
		}
		buf = make([]byte, n+1)
	}
}
