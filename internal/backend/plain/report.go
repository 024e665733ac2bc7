package plain

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/backend/printf"
)

// A kernel leaves what it prints, and why it failed, in its queue's report. The host reads that
// when the launch has ended. legalize's runtime.cl writes it, and has the layouts of the records.

// reportCapacity is the room for one launch's records, in bytes.
const reportCapacity = 16 << 20

// reportHeader is the start of a report. The message and then the records follow.
type reportHeader struct {
	Failed, Used, Capacity, Lost uint32
}

const (
	reportHeaderSize = 16
	recordsOffset    = 1024
)

// The kinds of record. The last two are the descriptors that a write is for.
const (
	printfRecord = iota
	stdoutRecord
	stderrRecord
)

var errDamagedReport = errors.New("invalid memory access: the kernel overwrote the buffer for its output")

func (q *queue) reportAddress() (uintptr, error) {
	if q.report != nil {
		return q.report.address, nil
	}
	report, err := q.context.allocate(backend.DeviceMemory, recordsOffset+reportCapacity, 0)
	if err != nil {
		return 0, fmt.Errorf("the buffer for a kernel's output: %w", err)
	}
	if err := q.clearReport(report); err != nil {
		return 0, errors.Join(err, report.Free())
	}
	q.report = report
	return report.address, nil
}

func (q *queue) clearReport(report *allocation) error {
	return q.write(report.address, encode(reportHeader{Capacity: reportCapacity}))
}

// deliverReport prints what a launch has printed, and returns its failure.
func (q *queue) deliverReport(output full.Output) error {
	start := make([]byte, recordsOffset)
	if err := q.read(start, q.report.address); err != nil {
		return err
	}
	var header reportHeader
	_, _ = binary.Decode(start, binary.LittleEndian, &header) // start is long enough
	if header == (reportHeader{Capacity: reportCapacity}) {
		return nil
	}
	if err := q.clearReport(q.report); err != nil {
		return err
	}
	if header.Capacity != reportCapacity || header.Used > reportCapacity {
		return errDamagedReport
	}
	records := make([]byte, header.Used)
	if err := q.read(records, q.report.address+recordsOffset); err != nil {
		return err
	}
	p := printer{held: output, stdout: os.Stdout, stderr: os.Stderr}
	err := p.print(records)
	switch {
	case header.Failed != 0:
		message, _, _ := bytes.Cut(start[reportHeaderSize:], []byte{0})
		return errors.New(string(message))
	case header.Lost != 0:
		return fmt.Errorf("its output was cut short: the device keeps %d MiB of printf's formats and arguments for a launch", reportCapacity>>20)
	}
	return err
}

// printer turns records into text.
type printer struct {
	held           full.Output // takes printf's text in place of stdout, unless it is nil
	stdout, stderr io.Writer
	// unfinished has the parts so far of a write that a work-item has made in several, by the work-item's number.
	unfinished map[uint64][]byte
}

// print ignores a failure to write. As on a GPU, the kernel can't learn of it.
func (p *printer) print(records []byte) error {
	p.unfinished = map[uint64][]byte{}
	for len(records) > 0 {
		if len(records) < 16 {
			return errDamagedReport
		}
		kind, size := binary.LittleEndian.Uint32(records), uint64(binary.LittleEndian.Uint32(records[4:]))
		whole := 8 + (size+7)&^7
		if size < 8 || whole > uint64(len(records)) || kind > stderrRecord {
			return errDamagedReport
		}
		first, rest := binary.LittleEndian.Uint64(records[8:]), records[16:8+size]
		records = records[whole:]
		if kind != printfRecord {
			p.write(kind, first, rest)
			continue
		}
		text, err := formatRecord(first, rest)
		if err != nil {
			return err
		}
		if p.held != nil {
			p.held.Hold(text)
		} else {
			_, _ = p.stdout.Write(text)
		}
	}
	for _, item := range slices.Sorted(maps.Keys(p.unfinished)) { // the launch failed before their ends
		_, _ = p.stdout.Write(p.unfinished[item])
	}
	return nil
}

// write joins the parts of one write, so that the lines of different work-items don't mix.
func (p *printer) write(kind uint32, word uint64, text []byte) {
	item, more := word>>1, word&1 != 0
	text = append(p.unfinished[item], text...)
	if more {
		p.unfinished[item] = text
		return
	}
	delete(p.unfinished, item)
	if p.held != nil {
		p.held.Flush()
	}
	if kind == stderrRecord {
		_, _ = p.stderr.Write(text)
	} else {
		_, _ = p.stdout.Write(text)
	}
}

// argument is one lane of an argument of printf, as a record has it.
type argument struct {
	Bits                 uint64
	Kind, Size, Lanes, _ uint8
	Length               uint32 // of a string
}

// The kinds of argument that need more than their bits.
const floatArgument, stringArgument = 1, 3

// formatRecord takes count arguments, the text of those that are strings, and the format.
func formatRecord(count uint64, data []byte) ([]byte, error) {
	if count > uint64(len(data)/binary.Size(argument{})) {
		return nil, errDamagedReport
	}
	recorded := make([]argument, count)
	n, _ := binary.Decode(data, binary.LittleEndian, recorded) // data is long enough
	data = data[n:]
	args := make([]printf.Arg, count)
	texts := map[uint64]string{}
	lanesLeft := 0 // of the argument that is being read
	for i, a := range recorded {
		args[i] = printf.Arg{Bits: a.Bits, Size: uint32(a.Size)}
		if lanesLeft == 0 {
			lanesLeft = int(a.Lanes)
			args[i].Lanes = uint32(a.Lanes)
		}
		if lanesLeft == 0 || i+lanesLeft > len(args) || int(a.Length) > len(data) {
			return nil, errDamagedReport
		}
		lanesLeft--
		switch a.Kind {
		case floatArgument:
			args[i].Bits = math.Float64bits(widen(a.Bits, a.Size))
		case stringArgument:
			if len(texts[a.Bits]) <= int(a.Length) { // one string may be printed twice, with different precisions
				texts[a.Bits] = string(data[:a.Length])
			}
			data = data[a.Length:]
		}
	}
	text, _ := printf.Format(string(data), args, func(address uint64, limit int) string {
		return texts[address][:min(limit, len(texts[address]))]
	})
	return text, nil
}

// widen returns the value of a float of 2, 4 or 8 bytes.
func widen(bits uint64, size uint8) float64 {
	switch size {
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	case 8:
		return math.Float64frombits(bits)
	}
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var magnitude float64
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		magnitude = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		magnitude = math.Inf(1)
	default:
		magnitude = math.NaN()
	}
	if bits&0x8000 != 0 {
		return -magnitude
	}
	return magnitude
}
