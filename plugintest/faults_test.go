package plugintest_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
	"github.com/zeoffload/zeoffload/plugintest"
)

// faults holds a part of the error message for each trap in traps.cpp. The traps are numbered from 1.
var faults = []string{"0x40", "stack overflow", "assertion failed: zero == 1", "unreachable", "division by zero"}

// wantErrorWith fails the test unless the error contains all of the words.
func wantErrorWith(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got %v; want an error with each of %q", err, words)
	}
}

func TestFaultsAreErrorsInEveryModeAndStage(t *testing.T) {
	for mode, c := range map[string]struct {
		level   string
		options []plugin.Option
	}{
		"unoptimised": {"O0", nil},
		"optimised":   {"O2", nil},
		"strict":      {"O2", []plugin.Option{plugin.WithStrictCPU()}},
		"checked":     {"O2", []plugin.Option{plugin.WithCheck()}},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			path := testenv.Path("testdata", "programs", "traps."+c.level+".spv")
			for i, fault := range faults {
				p := plugintest.Load(t, path, c.options...)
				how := device.Value(int32(i + 1))
				// One work-item runs on the thread that waits. The larger grid faults on every worker and SIMD lane.
				for _, grid := range []device.Grid{single, {Groups: device.Dim{X: 8}, GroupSize: device.Dim{X: 16}}} {
					wantErrorWith(t, p.Run("fail", grid, how), `kernel "fail"`, fault)
				}
				out := plugintest.Upload(p, make([]int32, 2))
				testenv.Check(t, p.Run("answer", device.Grid{Groups: device.Dim{X: 2}}, device.Pointer(out)))
				if got := plugintest.Download[int32](p, out); !slices.Equal(got, []int32{42, 42}) {
					t.Errorf("after %s, the next kernel gives %v", fault, got)
				}
				testenv.Check(t, p.Run("arm", single, how))
				wantErrorWith(t, p.Unload(), "failed to call global destructors", "trap::leave()", fault)
			}
		})
	}
}

func TestAFaultInAConstructorNamesIt(t *testing.T) {
	d := plugintest.Device(t)
	for i, fault := range faults {
		// Replace the marker constant in the image, which chooses the constructor's trap.
		how := binary.LittleEndian.AppendUint32(nil, uint32(i+1))
		images, err := image.Parse(bytes.Replace(testenv.Fixture(t, "programs/traps.O2.spv"), []byte("\xed\x5e\xed\x5e"), how, 1))
		testenv.Check(t, err)
		_, err = d.Load(images[0])
		wantErrorWith(t, err, "failed to call global constructors", "trap::enter()", fault)
	}
}
