package plain

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

func record(kind uint32, first uint64, rest []byte) []byte {
	data := binary.LittleEndian.AppendUint64(nil, uint64(8+len(rest))<<32|uint64(kind))
	data = append(binary.LittleEndian.AppendUint64(data, first), rest...)
	return append(data, make([]byte, -len(data)&7)...)
}

func printfOf(text string, args ...argument) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, args) // an argument has a fixed size
	return record(printfRecord, uint64(len(args)), append(data, text...))
}

func writeOf(kind uint32, item, more uint64, text string) []byte {
	return record(kind, item<<1|more, []byte(text))
}

var sampleRecords = slices.Concat(
	writeOf(stdoutRecord, 7, 1, "one "),
	writeOf(stderrRecord, 8, 0, "error\n"),
	printfOf("word%s %v2hf %f\n",
		argument{Bits: 0x1000, Kind: stringArgument, Size: 8, Lanes: 1, Length: 4},
		argument{Bits: 0xbe00, Kind: floatArgument, Size: 2, Lanes: 2}, // -1.5
		argument{Bits: 0x0200, Kind: floatArgument, Size: 2, Lanes: 2}, // 2⁻¹⁵, a subnormal
		argument{Bits: 0x3e800000, Kind: floatArgument, Size: 4, Lanes: 1}),
	writeOf(stdoutRecord, 7, 0, "line\n"),
)

func TestRecordsArePrintedAndTheirPartsJoined(t *testing.T) {
	var stdout, stderr bytes.Buffer
	p := printer{stdout: &stdout, stderr: &stderr}
	err := p.print(sampleRecords)
	if want := "word -1.500000,0.000031 0.250000\none line\n"; err != nil || stdout.String() != want || stderr.String() != "error\n" {
		t.Errorf("got %q and %q, %v; want %q", &stdout, &stderr, err, want)
	}
}

// A kernel with a wild pointer can overwrite its report. That must not crash the host.
func FuzzRecords(f *testing.F) {
	for at := range sampleRecords {
		damaged := bytes.Clone(sampleRecords)
		damaged[at] ^= 0x81
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		p := printer{stdout: &bytes.Buffer{}, stderr: &bytes.Buffer{}}
		if err := p.print(records); err != nil && err != errDamagedReport { //nolint:errorlint // it is never wrapped
			t.Error(err)
		}
	})
}
