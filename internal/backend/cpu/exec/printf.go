package exec

// #include "format.h"
// #include "guard.h"
import "C"

import (
	"cmp"
	"math"
	"os"
	"regexp"
	"runtime"
	"runtime/cgo"
	"runtime/debug"
	"strconv"
	"strings"
	"unsafe"
)

// The results of printf. OpenCL's printf returns zero on success, not a length.
const (
	printed   = 0
	malformed = -1
	badString = -2 // guard.c turns this into a fault
)

// Output buffers what a launch prints, instead of writing it to standard output.
type Output interface {
	Hold(text []byte)
	// Flush prints the buffered text. It is called before the kernel writes to a stream directly.
	Flush()
}

// RunWithOutput is like Run, but sends printf's output to o.
func (l *Launch) RunWithOutput(o Output) error {
	l.output = cgo.NewHandle(o)
	err := l.Run()
	l.output.Delete()
	l.output = 0
	return err
}

//export zecpuPrintf
func zecpuPrintf(output C.uintptr_t, format *C.char, args *C.zecpu_printf_arg, count C.zecpu_u32) (status C.int) {
	// A bad string argument then panics instead of crashing the process.
	wasSet := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(wasSet)
	defer func() {
		if _, fault := recover().(runtime.Error); fault {
			status = badString
		}
	}()
	p := printer{args: unsafe.Slice(args, count)}
	ok := p.format(stringAt(unsafe.Pointer(format), math.MaxInt))
	var err error
	if output != 0 {
		cgo.Handle(output).Value().(Output).Hold(p.out)
	} else {
		_, err = os.Stdout.Write(p.out) // one write for each call, so that work-items' lines don't interleave
	}
	if err != nil || !ok {
		return malformed
	}
	return printed
}

//export zecpuWrite
func zecpuWrite(output C.uintptr_t, descriptor C.zecpu_u32, text *C.char, size C.size_t) {
	if output != 0 {
		cgo.Handle(output).Value().(Output).Flush()
	}
	stream := os.Stdout
	if descriptor == 2 {
		stream = os.Stderr
	}
	_, _ = stream.Write(unsafe.Slice((*byte)(unsafe.Pointer(text)), size)) // as on a GPU, the kernel doesn't learn of a failure
}

func stringAt(p unsafe.Pointer, limit int) string {
	var s strings.Builder
	for ; s.Len() < limit && *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		s.WriteByte(*(*byte)(p))
	}
	return s.String()
}

// conversion matches a conversion specification of C, extended with OpenCL's vector size and its length
// modifier "hl".
var conversion = regexp.MustCompile(`^%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(?:v(\d+))?(hh|hl|h|ll|l|z|j|t|)([diouxXfFeEgGaAcsp%])`)

// maxField bounds a width or a precision.
const maxField = 1 << 20

type printer struct {
	out  []byte
	args []C.zecpu_printf_arg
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
func (p *printer) next() (lanes []C.zecpu_printf_arg) {
	if len(p.args) > 0 {
		lanes, p.args = p.args[:p.args[0].lanes], p.args[p.args[0].lanes:]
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
	n = int(int32(lanes[0].bits))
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
			p.pad(text(arg, precision), width, strings.Contains(flags, "-"))
		case "c", "p":
			p.number(spec+verb, arg.bits, false)
		case "d", "i", "o", "u", "x", "X":
			p.number(spec+"ll"+verb, integer(arg, length, verb == "d" || verb == "i"), false)
		default:
			p.number(spec+verb, arg.bits, true)
		}
	}
	return true
}

func text(arg *C.zecpu_printf_arg, precision int) string {
	if arg.bits == 0 {
		return "(null)"
	}
	if precision < 0 {
		precision = math.MaxInt
	}
	return stringAt(*(*unsafe.Pointer)(unsafe.Pointer(&arg.bits)), precision)
}

func (p *printer) pad(s string, width int, left bool) {
	spaces := strings.Repeat(" ", max(width-len(s), 0))
	if left {
		s, spaces = spaces, s
	}
	p.out = append(append(p.out, spaces...), s...)
}

// integer sign- or zero-extends an argument, from its own size or the length modifier's, whichever is smaller.
func integer(arg *C.zecpu_printf_arg, length string, signed bool) C.zecpu_u64 {
	var size C.zecpu_u32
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
	shift := 64 - 8*min(size, arg.size)
	if signed {
		return C.zecpu_u64(int64(arg.bits<<shift) >> shift)
	}
	return arg.bits << shift >> shift
}

// number formats a number with the C library's snprintf, whose rules OpenCL's printf follows.
func (p *printer) number(spec string, bits C.zecpu_u64, float bool) {
	cSpec := (*C.char)(unsafe.Pointer(unsafe.SliceData(append([]byte(spec), 0))))
	for buf := make([]byte, 64); ; {
		out, size := (*C.char)(unsafe.Pointer(&buf[0])), C.size_t(len(buf))
		var n C.int
		if float {
			n = C.zecpu_format_float(out, size, cSpec, C.double(math.Float64frombits(uint64(bits))))
		} else {
			n = C.zecpu_format_int(out, size, cSpec, bits)
		}
		if int(n) < len(buf) {
			p.out = append(p.out, buf[:max(n, 0)]...)
			return
		}
		buf = make([]byte, n+1)
	}
}
