package clpeer_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestBothPeersRunKernelsInOneProcess(t *testing.T) {
	for _, tool := range []string{clpeer.Intel, clpeer.PoCL} {
		t.Run(tool, func(t *testing.T) {
			clpeer.Index(t, tool) // which ends the test if it is not installed
			d, err := clpeer.Open(tool)
			testenv.Check(t, err)
			defer func() { testenv.Check(t, d.Close()) }()
			program, err := d.Build(testenv.Fixture(t, "programs/basics.O2.spv"), "")
			testenv.Check(t, err)
			run := func(name string, global, local []int, data []byte, rest ...clpeer.Arg) {
				t.Helper()
				kernel, err := program.Kernel(name)
				testenv.Check(t, err)
				buffer, err := d.Upload(data)
				testenv.Check(t, err)
				testenv.Check(t, errors.Join(
					kernel.SetArgs(append([]clpeer.Arg{clpeer.Pointer(buffer)}, rest...)...),
					kernel.Launch(global, local), d.Finish(), buffer.Read(data), buffer.Release()))
			}

			values := []int32{1, 2, 3, 4, 5, 6}
			run("reverse", []int{6}, []int{3}, device.Bytes(values), clpeer.Local(12))
			if want := []int32{3, 2, 1, 6, 5, 4}; !slices.Equal(values, want) {
				t.Errorf("reverse gave %v; want %v", values, want)
			}
			run("where", []int{1, 2, 3}, nil, device.Bytes(values))
			if want := []int32{0, 100, 10000, 10100, 20000, 20100}; !slices.Equal(values, want) {
				t.Errorf("where gave %v; want %v", values, want)
			}
			out := make([]float64, 6)
			run("scalars", []int{1}, nil, device.Bytes(out), clpeer.Value(int8(-1)), clpeer.Value(int16(2)),
				clpeer.Value(int32(3)), clpeer.Value(int64(4)), clpeer.Value(float32(5.5)), clpeer.Value(6.5))
			if want := []float64{-1, 2, 3, 4, 5.5, 6.5}; !slices.Equal(out, want) {
				t.Errorf("scalars gave %v; want %v", out, want)
			}
			if _, err := program.Kernel("absent"); err == nil {
				t.Error("found a kernel that the program lacks")
			}
		})
	}
}

func TestAnAbsentPeerIsNotInstalled(t *testing.T) {
	t.Setenv("ZEOFFLOAD_TOOLS", t.TempDir())
	if _, err := clpeer.Open(clpeer.Intel); !errors.Is(err, clpeer.ErrNotInstalled) {
		t.Errorf("got %v", err)
	}
}
