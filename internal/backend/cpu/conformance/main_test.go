package conformance

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// mode is a way to build kernels.
type mode string

const (
	widest  mode = "widest"
	plain   mode = "plain" // not optimised at all
	checked mode = "checked"
	scalar  mode = "0"
	bit128  mode = "128"
	bit256  mode = "256"
)

// build loads a module on the CPU device until the test ends.
func (m mode) build(t *testing.T, code []byte) runner.Program {
	t.Helper()
	p, err := m.tryBuild(t, code)
	testenv.Check(t, err)
	return p
}

// choose sets the mode's environment, and returns its options.
func (m mode) choose(t *testing.T) (options []plugin.Option) {
	t.Setenv(settings.DebugDir, "")
	t.Setenv(settings.VectorBits, "")
	switch m {
	case checked:
		options = append(options, plugin.WithCheck())
	case plain:
		t.Setenv(settings.DebugDir, t.TempDir())
	case scalar, bit128, bit256:
		t.Setenv(settings.VectorBits, string(m))
	}
	return options
}

func (m mode) tryBuild(t *testing.T, code []byte) (runner.Program, error) {
	t.Helper()
	r, err := runner.Ours(m.choose(t)...)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, r.Close()) })
	return r.Build(code)
}

func buildOnPeer(t *testing.T, tool string, code []byte) runner.Program {
	t.Helper()
	r := runner.Oracle(t, tool)
	t.Cleanup(func() { testenv.Check(t, r.Close()) })
	p, err := r.Build(code)
	testenv.Check(t, err)
	return p
}

func bytesOf[T uint16 | uint32 | uint64 | float32 | float64](values ...T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // it takes any slice of numbers
	return data
}

func wordsOf(data []byte) []uint32 {
	words := make([]uint32, len(data)/4)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return words
}

// row is a launch along x.
func row(kernel string, groups, size int, args ...runner.Arg) runner.Job {
	return runner.Job{Kernel: kernel, Groups: [3]int{groups, 1, 1}, GroupSize: [3]int{size, 1, 1}, Args: args}
}

func run(t *testing.T, p runner.Program, job runner.Job) []byte {
	t.Helper()
	out, err := runner.Once(p, job)
	testenv.Check(t, err)
	return out
}
