package conformance

import (
	"bytes"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var (
	record   = flag.Bool("record", false, "write the peers' results as the expected ones")
	thorough = flag.Bool("thorough", false, "run every image in every mode, and more random kernels")
)

// corpus has the files in testdata/kernels, each with the peer that gave its
// expected results. A peer runs the Khronos translator's image at -O2.
// Intel's can't link the atomics, and its mad_sat differs from PoCL's and from ours.
var corpus = map[string]string{
	"aggregates": clpeer.Intel, "atomics": clpeer.PoCL, "barriers": clpeer.Intel, "control": clpeer.Intel,
	"conversions": clpeer.Intel, "integers": clpeer.PoCL, "subgroups": clpeer.Intel,
}

// variants has each producer and level, with the modes to run it in when time is short.
var variants = map[string][]mode{"llvm.O0": {plain}, "llvm.O2": {widest}, "khronos.O0": {checked}, "khronos.O2": {bit256}}

func compiled(t *testing.T, file, variant string) []byte {
	return testenv.Fixture(t, "kernels/"+file+"."+variant+".spv")
}

// jobs launches each kernel as testdata/kernels/kernel.h says.
func jobs(t *testing.T, code []byte) (list []runner.Job) {
	const rows = 128
	m, err := spirv.Parse(code)
	testenv.Check(t, err)
	face, err := m.Interface()
	testenv.Check(t, err)
	source := rand.NewPCG(1, 2)
	in := make([]uint32, 4096)
	for i := range in {
		in[i] = uint32(source.Uint64())
	}
	for _, k := range face.Kernels {
		job, items := runner.Job{Kernel: k.Name}, 1
		for d, size := range k.GroupSize {
			job.GroupSize[d] = int(size)
			job.Groups[d] = min(int(size), 2)
		}
		job.Groups[0] = 3
		for d := range 3 {
			items *= job.Groups[d] * job.GroupSize[d]
		}
		job.Args = []runner.Arg{{Buffer: make([]byte, 4*rows*items)}, {Buffer: bytesOf(in...)}, {Value: bytesOf[uint32](37)}, {Local: 4096}}
		list = append(list, job)
	}
	slices.SortFunc(list, func(a, b runner.Job) int { return strings.Compare(a.Kernel, b.Kernel) })
	return list
}

// results has a line for each kernel: its name, and the CRC-32 of each row of its output.
func results(t *testing.T, p runner.Program, code []byte) (lines []string) {
	for _, job := range jobs(t, code) {
		out, line := run(t, p, job), job.Kernel
		rows := slices.Collect(slices.Chunk(out, len(out)/128))
		for len(bytes.Trim(rows[len(rows)-1], "\x00")) == 0 {
			rows = rows[:len(rows)-1]
		}
		for _, row := range rows {
			line += fmt.Sprintf(" %08x", crc32.ChecksumIEEE(row))
		}
		lines = append(lines, line)
	}
	return lines
}

func expectResults(t *testing.T, file string, got []string) {
	t.Helper()
	want := strings.Split(strings.TrimSpace(string(testenv.Fixture(t, "kernels/"+file+".txt"))), "\n")
	if strings.Contains(t.Name(), "llvm") {
		want = slices.DeleteFunc(want, func(line string) bool { return strings.HasPrefix(line, "khronos_") })
	}
	if len(got) != len(want) {
		t.Fatalf("%d kernels ran; want %d", len(got), len(want))
	}
	for i := range want {
		gotRows := strings.Fields(got[i])
		wantRows := strings.Fields(want[i])
		var wrong []int
		for r := range max(len(gotRows), len(wantRows)) {
			if r >= len(gotRows) || r >= len(wantRows) || gotRows[r] != wantRows[r] {
				wrong = append(wrong, r-1)
			}
		}
		if wrong != nil {
			t.Errorf("kernel %s: rows %v differ from %s's", wantRows[0], wrong, corpus[file])
		}
	}
}

func TestKernelsGiveWhatThePeersGave(t *testing.T) {
	for file := range corpus {
		for variant, modes := range variants {
			if *thorough {
				modes = []mode{widest, bit256, bit128, scalar, plain, checked}
			}
			for _, m := range modes {
				t.Run(fmt.Sprintf("%s/%s/%s", file, variant, m), func(t *testing.T) {
					code := compiled(t, file, variant)
					expectResults(t, file, results(t, m.build(t, code), code))
				})
			}
		}
	}
}

func TestExpectedResultsAreThePeers(t *testing.T) {
	for file, tool := range corpus {
		t.Run(file, func(t *testing.T) {
			code := compiled(t, file, "khronos.O2")
			got := results(t, buildOnPeer(t, tool, code), code)
			if *record {
				testenv.Check(t, os.WriteFile(testenv.Path("testdata/kernels", file+".txt"), []byte(strings.Join(got, "\n")+"\n"), 0o644))
			}
			expectResults(t, file, got)
		})
	}
}
