package ctordtor_test

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var stems = map[elfscan.Kind]string{elfscan.Constructor: "init", elfscan.Destructor: "fini"}

func symbolsOf(kind elfscan.Kind, priorities ...int) (names []string) {
	for i, priority := range priorities {
		names = append(names, fmt.Sprintf("__%s_array_object_f%d_%d", stems[kind], i, priority))
	}
	return names
}

func TestRunOrderIsAStableSortByPriority(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]elfscan.Kind{elfscan.Constructor, elfscan.Destructor}).Draw(t, "kind")
		priorities := rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 65535), rapid.IntRange(99, 101))).Draw(t, "priorities")
		names := symbolsOf(kind, priorities...)
		want := slices.Clone(names)
		priority := func(i int) int { return priorities[slices.Index(names, want[i])] }
		sort.SliceStable(want, func(a, b int) bool { return priority(a) < priority(b) })
		if kind == elfscan.Destructor {
			slices.Reverse(want)
		}

		f := newFake(append(names, symbolsOf(1-kind, 5)...)...)
		switch rapid.SampledFrom([]string{"both", "no symbol table", "no ELF", "no SPIR-V"}).Draw(t, "source of names") {
		case "no symbol table":
			f.native = elftest.Build(205)
		case "no ELF":
			f.native = []byte("a vendor's own format")
		case "no SPIR-V":
			f.native = withSymbols(names...)
			f.exports = nil
		}
		symbols, err := ctordtor.Run(f, kind)
		var reported []string
		for _, s := range symbols {
			reported = append(reported, s.Name)
		}
		for _, got := range [][]string{f.ran, reported} {
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil || f.table != 0 {
				t.Fatalf("error %v, %d bytes left; order (-want +got):\n%s", err, f.table, diff)
			}
		}
	})
}

func scattered(n int) *fake {
	priorities := make([]int, n)
	for i := range priorities {
		priorities[i] = i * 7919 % 65536
	}
	return newFake(symbolsOf(elfscan.Constructor, priorities...)...)
}

func TestRunWaitsOnceForAnyNumberOfConstructors(t *testing.T) {
	for _, n := range []int{1, 10_000} {
		f := scattered(n)
		_, err := ctordtor.Run(f, elfscan.Constructor)
		if err != nil || len(f.ran) != n || f.calls["Wait"] != 1 || f.calls["Write"] != 2 {
			t.Errorf("%d constructors: error %v, %d ran, calls %v", n, err, len(f.ran), f.calls)
		}
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	testenv.Linear(t, 1000, func(n int) func() {
		f := scattered(n)
		return func() {
			_, err := ctordtor.Run(f, elfscan.Constructor)
			testenv.Check(t, err)
		}
	})
}

func TestNothingToRunIsSuccessAndTouchesNoDevice(t *testing.T) {
	noKernel, noSymbols := newFake("__init_array_object_1"), newFake("__fini_array_object_1")
	noKernel.kernels = nil
	noSymbols.exports = nil
	for _, f := range []*fake{noKernel, noSymbols} {
		if symbols, err := ctordtor.Run(f, elfscan.Constructor); len(symbols) != 0 || err != nil || f.calls["Alloc"]+f.calls["Launch"]+f.calls["Wait"] != 0 {
			t.Errorf("got %v, %v after calls %v", symbols, err, f.calls)
		}
	}
}

func TestABadImageIsInvalidAndEnqueuesNothing(t *testing.T) {
	const name = "__init_array_object_f_7"
	for want, spoil := range map[string]func(*fake){
		`"spirv$device$init": the binary has no symbol table and no SPIR-V`: func(f *fake) { f.native, f.exports = elftest.Build(205), nil },
		`scan the native binary: truncated ELF`:                             func(f *fake) { f.native = f.native[:70] },
		`symbol "__init_array_object_g_65536"`:                              func(f *fake) { f.native = withSymbols("__init_array_object_g_65536") },
		`symbol "__init_array_object_x"`:                                    func(f *fake) { f.exports = []string{"__init_array_object_x"} },
		`look up "__init_array_end"`:                                        func(f *fake) { delete(f.globals, "__init_array_end") },
		`"` + name + `": it has 4 bytes`:                                    func(f *fake) { f.sizes = map[string]uint64{name: 4} },
		`look up "` + name + `": not found`: func(f *fake) {
			f.native = withSymbols()
			delete(f.globals, name)
		},
	} {
		f := newFake(name)
		spoil(f)
		_, err := ctordtor.Run(f, elfscan.Constructor)
		if !errors.Is(err, ctordtor.ErrInvalidBinary) || !strings.Contains(err.Error(), want) || f.calls["Alloc"] != 0 {
			t.Errorf("got %v after calls %v; want an invalid binary with %q", err, f.calls, want)
		}
	}
}

// result stands for a driver's error code.
type result int

func (r result) Error() string        { return fmt.Sprint("result ", int(r)) }
func (r result) Is(target error) bool { return target == ctordtor.ErrOutOfResources }

func TestEachFailureNamesItsStepAndFreesTheTable(t *testing.T) {
	for call, step := range map[string]string{
		"NativeBinary 1": `get the native binary that holds "spirv$device$*"`,
		"Global 1":       `look up "__*_array_object_f1_101"`,
		"Global 3":       `look up "__*_array_start"`,
		"Global 4":       `look up "__*_array_end"`,
		"Alloc 1":        `allocate 16 bytes of table for "spirv$device$*"`,
		"Copy 1":         `copy "__*_array_object_f1_101"`,
		"Copy 2":         `copy "__*_array_object_f0_200"`,
		"Write 1":        `set "__*_array_start"`,
		"Write 2":        `set "__*_array_end"`,
		"Launch 1":       `launch "spirv$device$*"`,
		"Wait 1":         `wait for "spirv$device$*"`,
		"Free 1":         `free the table of "spirv$device$*"`,
	} {
		for kind, noun := range map[elfscan.Kind]string{elfscan.Constructor: "constructors", elfscan.Destructor: "destructors"} {
			f := newFake(symbolsOf(kind, 200, 101)...)
			f.failing = map[string]error{call: result(7)}
			_, err := ctordtor.Run(f, kind)
			want := "failed to call global " + noun + " in the image: " + strings.ReplaceAll(step, "*", stems[kind]) + ": result 7"
			cause, _ := errors.AsType[result](err)
			whole, _ := errors.AsType[*ctordtor.Error](err)
			if fmt.Sprint(err) != want || cause != 7 || whole.Kind != kind || !errors.Is(err, ctordtor.ErrOutOfResources) || f.table != 0 {
				t.Errorf("%s: %d bytes left, cause %d\n got %v\nwant %s", call, f.table, cause, err, want)
			}
		}
	}
}

func TestACleanUpFailureIsJoinedToTheFirst(t *testing.T) {
	f := newFake("__init_array_object_1")
	f.failing = map[string]error{"Launch 1": result(1), "Free 1": result(2)}
	_, err := ctordtor.Run(f, elfscan.Constructor)
	if first, _ := errors.AsType[result](err); first != 1 || !errors.Is(err, result(2)) {
		t.Errorf("got %v", err)
	}
}
