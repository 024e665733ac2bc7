package conformance

// What DPC++'s images need of the device, in assembly, so that these tests need no DPC++.

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
)

// text returns the address of a C string.
func (a *assembly) text(s string) string {
	var letters []string
	for _, letter := range []byte(s + "\x00") {
		letters = append(letters, a.constant("i8", uint64(letter)))
	}
	array, pointer, value, variable := a.fresh(), a.fresh(), a.fresh(), a.fresh()
	a.declare(array, "= OpTypeArray %i8", a.constant("i32", uint64(len(letters))))
	a.declare(pointer, "= OpTypePointer CrossWorkgroup", array)
	a.declare(value, "= OpConstantComposite", array, strings.Join(letters, " "))
	a.declare(variable, "= OpVariable", pointer, "CrossWorkgroup", value)
	return a.op("Bitcast", "bytes", variable)
}

// addFailedAssert adds a kernel whose assertion always fails, and a body for the failure that does nothing.
func (a *assembly) addFailedAssert() {
	a.declare(`OpName %fail "__devicelib_assert_fail"`)
	a.declare("%failure = OpTypeFunction %void %bytes %bytes %i32 %bytes %i64 %i64 %i64 %i64 %i64 %i64")
	a.do("%fail = OpFunction %void None %failure")
	for _, t := range strings.Fields("bytes bytes i32 bytes i64 i64 i64 i64 i64 i64") {
		a.op("FunctionParameter", t)
	}
	a.label(a.fresh())
	a.do("OpReturn\nOpFunctionEnd")
	a.kernel("_ZTS7Asserts", func(params) {
		args := []string{"%fail", a.text("n % 2"), a.text("a.cpp"), a.constant("i32", 12), a.text("void f()")}
		for id := range uint64(6) {
			args = append(args, a.constant("i64", 1<<32+id))
		}
		a.op("FunctionCall", "void", args...)
	})
}

// addOverflow adds the translator's faulty function for an integer type, and a kernel that calls it with the first two words of in.
func (a *assembly) addOverflow(t string) {
	result, signature, function := a.fresh(), a.fresh(), a.fresh()
	a.declare("OpName", function, `"spirv.llvm_umul_with_overflow_`+t+`"`)
	a.declare(result, "= OpTypeStruct %"+t, "%bool")
	a.declare(signature, "= OpTypeFunction", result, "%"+t, "%"+t)
	a.do(function, "= OpFunction", result, "None", signature)
	x, y := a.op("FunctionParameter", t), a.op("FunctionParameter", t)
	a.label(a.fresh())
	product := a.op("IMul", t, x, y)
	a.do("OpReturnValue", a.op("CompositeConstruct", result[1:], product, a.op("INotEqual", "bool", x, a.op("UDiv", t, product, x))))
	a.do("OpFunctionEnd")
	a.kernel("overflow_"+t, func(p params) {
		second := a.constant("i64", 1)
		both := a.op("FunctionCall", result[1:], function, a.op("Load", t, p.in), a.op("Load", t, a.at(p.in, "i64", second)))
		a.do("OpStore", p.out, a.op("CompositeExtract", t, both, "0"))
		a.do("OpStore", a.at(p.out, "i64", second), a.op("Select", "i32", a.op("CompositeExtract", "bool", both, "1"), "%one %zero"))
	})
}

// addMirror adds a kernel in which each work-item writes a word, and then copies that of its mirror image to out.
func (a *assembly) addMirror(name string, memory func(params) string, between func()) {
	a.kernel(name, func(p params) {
		id := a.builtin("LocalInvocationId", 0)
		a.do("OpStore", a.at(memory(p), "i32", id), a.op("UConvert", "i32", id))
		between()
		mirrored := a.op("Load", "i32", a.at(memory(p), "i32", a.op("ISub", "i64", a.constant("i64", 7), id)))
		a.do("OpStore", a.at(p.out, "i32", id), mirrored)
	})
}

func TestImagesFromDPCPP(t *testing.T) {
	a := &assembly{}
	a.addFailedAssert()
	a.addOverflow("i32")
	a.addOverflow("i64")
	a.addMirror("_ZTS9NoBarrier", func(p params) string { return p.scratch }, func() {})
	a.addMirror("_ZTS12LocalBarrier", func(p params) string { return p.in }, func() { a.do("OpControlBarrier %two %two", a.constant("i32", 0x110)) })
	for _, m := range []mode{widest, checked} {
		p := m.build(t, a.bytes())
		t.Run(string(m)+"/a failed assert fails the launch with its text", func(t *testing.T) {
			_, err := runner.Once(p, small("_ZTS7Asserts", 1))
			expectError(t, err, `kernel "Asserts": a.cpp:12: void f(): assertion failed in work-item (4294967296,4294967297,4294967298): n % 2`)
		})
		t.Run(string(m)+"/a product says whether it has overflowed", func(t *testing.T) {
			for _, c := range [][2]uint64{{0, 5}, {5, 0}, {3, 7}, {1 << 16, 1 << 16}, {math.MaxUint32, math.MaxUint32}, {1 << 62, 6}} {
				high, low := bits.Mul64(c[0], c[1])
				narrow := uint64(uint32(c[0])) * uint64(uint32(c[1]))
				for kernel, want := range map[string]string{"overflow_i64": fmt.Sprint(low, high != 0), "overflow_i32": fmt.Sprint(uint32(narrow), narrow>>32 != 0)} {
					job := small(kernel, 1)
					job.Args[1].Buffer = bytesOf(c[0], c[1])
					out := run(t, p, job)
					if got := fmt.Sprint(binary.LittleEndian.Uint64(out), out[8] != 0); got != want {
						t.Errorf("%s of %v gave %s; want %s", kernel, c, got, want)
					}
				}
			}
		})
		if m != checked {
			continue
		}
		t.Run("a read before the write is a race, and not just uninitialised", func(t *testing.T) {
			_, err := runner.Once(p, small("_ZTS9NoBarrier", 1))
			expectError(t, err, localRace+": write", "read it")
		})
		t.Run("a barrier for local memory orders all", func(t *testing.T) {
			if got := fmt.Sprint(wordsOf(run(t, p, small("_ZTS12LocalBarrier", 1)))[:8]); got != "[7 6 5 4 3 2 1 0]" {
				t.Errorf("got %s", got)
			}
		})
	}
}
