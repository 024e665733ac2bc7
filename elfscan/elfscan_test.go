package elfscan_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func withSymbols(names ...string) []byte {
	return elftest.Build(elf.EM_NONE, elftest.Symbols(names...)...)
}

func summary(symbols []elfscan.Symbol) (lines []string) {
	for _, s := range symbols {
		lines = append(lines, fmt.Sprint(s.Kind, " ", s.Priority, " ", s.Readable()))
	}
	return lines
}

// The expected lists are readelf's.
func TestIntelsBinaryGivesItsSymbolsInTableOrder(t *testing.T) {
	var got []string
	for _, kind := range []elfscan.Kind{elfscan.Constructor, elfscan.Destructor} {
		symbols, err := elfscan.Scan(testenv.Fixture(t, "images/order.tgllp.zebin"), kind)
		testenv.Check(t, err)
		got = append(got, summary(symbols)...)
	}
	want := []string{
		"constructor 101 _GLOBAL__I_000101", "constructor 200 _GLOBAL__I_000200", "constructor 300 _GLOBAL__I_000300",
		"constructor 65535 _GLOBAL__sub_I_order_cpp",
		"destructor 65535 __dtor_third", "destructor 65535 __dtor_first", "destructor 65535 __dtor_last", "destructor 65535 __dtor_second",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoSymbolTableDiffersFromNoConstructors(t *testing.T) {
	if _, err := elfscan.Scan(testenv.Fixture(t, "images/order.tgllp.nosymtab.elf"), elfscan.Constructor); !errors.Is(err, elfscan.ErrNoSymbolTable) {
		t.Errorf("without a table: %v", err)
	}
	for _, data := range [][]byte{withSymbols(), withSymbols("x", "__init_array_start", "__fini_array_object_1")} {
		if symbols, err := elfscan.Scan(data, elfscan.Constructor); len(symbols) != 0 || err != nil {
			t.Errorf("with a table: %v, %v", symbols, err)
		}
	}
}

func TestEveryFormOfNameDecodes(t *testing.T) {
	for suffix, want := range map[string]string{
		"_Z6beforev_99f7a56660fd58bb_101":        "101 before()",
		"_ZN2ns5setupEi_7a56660fd58bb_0":         "0 ns::setup(int)",
		"_Z6beforev_65535":                       "65535 before()",
		"__dtor__ZN2ns3objE_99f7a56660fd58bb_17": "17 __dtor_ns::obj",
		"vec_add_7":                              "7 vec_add",
		"facade_7":                               "7 facade",
		"_Znonsense_7":                           "7 _Znonsense",
		"f_0101":                                 "101 f",
		"200":                                    "200 __init_array_object_200",
	} {
		name := "__init_array_object_" + suffix
		symbols, err := elfscan.Scan(withSymbols(name, name), elfscan.Constructor)
		if diff := cmp.Diff([]string{"constructor " + want}, summary(symbols)); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestABadPriorityNamesTheSymbol(t *testing.T) {
	for _, priority := range []string{"65536", "-1", "+1", "0x10", "1e3", " 1", "1.0", "", "one", "١", "18446744073709551617"} {
		name := "__fini_array_object_f_" + priority
		_, err := elfscan.Scan(withSymbols("__fini_array_object_1", name), elfscan.Destructor)
		if !errors.Is(err, elfscan.ErrInvalidBinary) || !strings.Contains(err.Error(), strconv.Quote(name)) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSymbolsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		symbol := rapid.Custom(func(t *rapid.T) elfscan.Symbol {
			s := elfscan.Symbol{Function: rapid.StringMatching(`[^\x00]+`).Draw(t, "function"), Priority: rapid.Uint16().Draw(t, "priority")}
			s.Name = fmt.Sprintf("__init_array_object_%s_%x_%d", s.Function, rapid.Uint64Min(1<<20).Draw(t, "hash"), s.Priority)
			return s
		})
		want := rapid.SliceOfNDistinct(symbol, 1, -1, func(s elfscan.Symbol) string { return s.Name }).Draw(t, "symbols")
		var names []string
		for _, s := range want {
			names = append(names, "_"+s.Name, s.Name)
		}
		got, err := elfscan.Scan(withSymbols(names...), elfscan.Constructor)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
	})
}

// doubling returns the mangled name of a function in which each parameter's type is twice as long as the
// previous one's.
func doubling(n int) string {
	name := "_Z1f1A1BIS_S_E"
	for i := range n {
		name += fmt.Sprintf("S0_IS%[1]s_S%[1]s_E", strings.ToUpper(strconv.FormatInt(int64(i+1), 36)))
	}
	return name
}

func TestANameCannotExpandWithoutBound(t *testing.T) {
	if got, want := elfscan.Demangle(doubling(1)), "f(A, B<A, A>, B<B<A, A>, B<A, A> >)"; got != want { // as c++filt prints it
		t.Errorf("got %q; want %q", got, want)
	}
	if got := elfscan.Demangle(doubling(60)); len(got) != 4096 || !strings.HasPrefix(got, "f(A, ") {
		t.Errorf("got %d bytes: %.40s", len(got), got)
	}
	if deep := "_Z1f" + strings.Repeat("P", 1<<20) + "i"; elfscan.Demangle(deep) != deep {
		t.Error("a name past the limit changed")
	}
}

func TestNestedConversionOperatorsCannotMultiplyTheWork(t *testing.T) {
	if got, want := elfscan.Demangle("_ZN1AcvT_IiEEv"), "A::operator int<int>()"; got != want { // as c++filt prints it
		t.Errorf("got %q; want %q", got, want)
	}
	for n := range 18 {
		name := "_Z" + strings.Repeat("N1AcvT_I", n) + "i" + strings.Repeat("EE", n) + "v"
		testenv.InProportion(t, len(name), func() { elfscan.Demangle(name) })
	}
}

func FuzzScan(f *testing.F) {
	f.Add(withSymbols("__init_array_object__Z6beforev_99f7a56660fd58bb_101", "__init_array_object_7"))
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.InProportion(t, len(data), func() {
			_, err := elfscan.Scan(data, elfscan.Constructor)
			if err != nil && !errors.Is(err, elfscan.ErrInvalidBinary) && !errors.Is(err, elfscan.ErrNoSymbolTable) {
				t.Fatalf("%v is of no kind", err)
			}
		})
	})
}

func FuzzDemangle(f *testing.F) {
	for _, name := range []string{"_Z6beforev", "_ZN2ns1fIJidEEEvDpT_", "_ZZ4mainENKUlT_E_clIiEEDaS_", doubling(20)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		testenv.InProportion(t, len(name), func() {
			if got := elfscan.Demangle(name); len(got) > max(len(name), 4096) {
				t.Fatalf("it grew to %d bytes", len(got))
			}
		})
	})
}
