package repair_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/spvtest"
)

var widths = flag.String("widths", "4,56,128", "the widths at which to try every operation")

// oddPreamble starts a module with odd integers, for a kernel whose first argument points to bytes. The
// sections are out of order, which our reader accepts.
const oddPreamble = spvtest.Preamble + `
OpCapability Int8
OpCapability Int16
OpCapability Int64
OpCapability Float64
OpCapability ArbitraryPrecisionIntegersALTERA
OpExtension "SPV_ALTERA_arbitrary_precision_integers"
OpDecorate %gid BuiltIn GlobalInvocationId
%i16 = OpTypeInt 16 0
%f64 = OpTypeFloat 64
%ids = OpTypeVector %i64 3
%pids = OpTypePointer Input %ids
%gid = OpVariable %pids Input
%bytes = OpTypePointer CrossWorkgroup %i8
`

func (w width) bytes(x *big.Int) []byte {
	data := w.wrap(x).FillBytes(make([]byte, (w+7)/8))
	slices.Reverse(data)
	return data
}

// literal spells x as the words of an OpConstant.
func (w width) literal(x *big.Int) string {
	var words []string
	for at := 0; at < int(w); at += 32 {
		words = append(words, width(32).wrap(down(w.wrap(x), at)).String())
	}
	return strings.Join(words, " ")
}

// random returns a random integer. It favours the values at which carries, signs and roundings change.
func (w width) random(r *rand.Rand) *big.Int {
	x := number(0)
	for range 1 + r.IntN(3) {
		x = plus(x, times(number(r.IntN(3)-1), power(r.IntN(int(w)))))
	}
	if r.IntN(2) == 0 {
		for range (w + 63) / 64 {
			x = plus(times(x, power(64)), new(big.Int).SetUint64(r.Uint64()))
		}
		x = down(w.read(w.wrap(x), r.IntN(2) == 0), r.IntN(2)*r.IntN(int(w)))
	}
	return w.wrap(plus(x, number(r.IntN(3)-1)))
}

func (w width) sample(r *rand.Rand) sample {
	s := sample{a: w.random(r), b: w.random(r), c: w.random(r), shift: r.IntN(int(w))}
	if r.IntN(8) == 0 {
		s.b = s.a
	}
	if s.b.Sign() == 0 {
		s.b = number(1)
	}
	s.float, _ = new(big.Float).SetInt((w + 2).read((w + 2).random(r), true)).Float64()
	s.float = math.Ldexp(s.float, -r.IntN(4))
	special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e300, -5e-324}
	if r.IntN(10) == 0 {
		s.float = special[r.IntN(len(special))]
	}
	return s
}

var localName = regexp.MustCompile(`\$\w+`)

// kernel returns a module in which each work-item applies every operation to one sample, and stores the
// results. Each result is followed by one byte that the store must leave untouched.
func (w width) kernel(operations []operation, sampleSize, resultsSize int) []byte {
	var globals, body strings.Builder
	declared := map[width]bool{8: true, 16: true, 32: true, 64: true}
	for _, bits := range []width{w, 3, 16, 32, 40, 64, 130} {
		if !declared[bits] {
			fmt.Fprintf(&globals, "%%i%d = OpTypeInt %[1]d 0\n", bits)
		}
		if !strings.Contains(globals.String(), fmt.Sprintf("%%p%d ", bits)) {
			fmt.Fprintf(&globals, "%%p%d = OpTypePointer CrossWorkgroup %%i%[1]d\n", bits)
		}
		declared[bits] = true
	}
	for name, x := range map[string]*big.Int{"0s": number(0), "1s": number(1), "half": number(w / 2), "width": number(w), "pattern": w.pattern()} {
		fmt.Fprintf(&globals, "%%%s = OpConstant %%i%d %s\n", name, w, w.literal(x))
	}
	addresses := 0
	address := func(base string, offset int, bits width) string {
		addresses++
		fmt.Fprintf(&globals, "%%offset%d = OpConstant %%i32 %d\n", addresses, offset)
		fmt.Fprintf(&body, "%%byte%d = OpPtrAccessChain %%bytes %s %%offset%[1]d\n%%at%[1]d = OpBitcast %%p%[3]d %%byte%[1]d\n", addresses, base, bits)
		return fmt.Sprintf("%%at%d", addresses)
	}
	fmt.Fprintf(&body, "%%encoded = OpLoad %%i64 %s 2 1\n%%d = OpBitcast %%f64 %%encoded\n", address("%sample", 0, 64))
	for i, name := range []string{"a", "b", "c", "s"} {
		fmt.Fprintf(&body, "%%%s = OpLoad %%i%d %s 2 1\n", name, w, address("%sample", 8+i*(int(w+7)/8), w))
	}
	offset := 0
	for i, op := range operations {
		text := localName.ReplaceAllStringFunc(op.text, func(name string) string {
			if _, err := strconv.Atoi(name[1:]); err == nil {
				return fmt.Sprintf("%%r%d.%s", i, name[1:])
			}
			return strings.Replace("%"+name[1:], "%T", fmt.Sprintf("%%i%d", w), 1)
		})
		var result string
		for step, line := range strings.Split(text, ";") {
			result = fmt.Sprintf("%%r%d.%d", i, step+1)
			parts := strings.Split(line, "@")
			fmt.Fprintf(&body, "%s = %s\n", result, parts[0])
			for _, decoration := range parts[1:] {
				fmt.Fprintf(&globals, "OpDecorate %s %s\n", result, decoration)
			}
		}
		fmt.Fprintf(&body, "OpStore %s %s 2 1\n", address("%results", offset, op.result), result)
		offset += int(op.result+7)/8 + 1
	}
	return spvtest.Assemble(oddPreamble + globals.String() + fmt.Sprintf(`
		OpEntryPoint Kernel %%k "k" %%gid
		%%pair = OpTypeStruct %%i%d %%i%[1]d
		%%sampleSize = OpConstant %%i64 %d 0
		%%resultsSize = OpConstant %%i64 %d 0
		%%signature = OpTypeFunction %%void %%bytes %%bytes
		%%k = OpFunction %%void None %%signature
		%%out = OpFunctionParameter %%bytes
		%%in = OpFunctionParameter %%bytes
		%%entry = OpLabel
		%%xyz = OpLoad %%ids %%gid
		%%x = OpCompositeExtract %%i64 %%xyz 0
		%%from = OpIMul %%i64 %%x %%sampleSize
		%%to = OpIMul %%i64 %%x %%resultsSize
		%%sample = OpPtrAccessChain %%bytes %%in %%from
		%%results = OpPtrAccessChain %%bytes %%out %%to
		%s
		OpReturn
		OpFunctionEnd`, w, sampleSize, resultsSize, &body))
}

func TestEveryOperationOnOddWidthsAgreesWithMathBig(t *testing.T) {
	for text := range strings.SplitSeq(*widths, ",") {
		bits, _ := strconv.Atoi(text)
		t.Run(text, width(bits).testOperations)
	}
}

func (w width) testOperations(t *testing.T) {
	const count, untouched = 200, 0xa5
	r := rand.New(rand.NewPCG(1, uint64(w)))
	operations := w.operations()
	resultsSize := 0
	for _, op := range operations {
		resultsSize += int(op.result+7)/8 + 1
	}
	var samples []sample
	var input []byte
	for range count {
		s := w.sample(r)
		samples = append(samples, s)
		input = binary.LittleEndian.AppendUint64(input, math.Float64bits(s.float))
		for _, x := range []*big.Int{s.a, s.b, s.c, number(s.shift)} {
			// Set the unused bits of the last byte, which must not affect any result.
			input = append(input, ((w + 7) / 8 * 8).bytes(minus(x, power(int(w))))...)
		}
	}
	onEachRuntime(t, w.kernel(operations, len(input)/count, resultsSize), func(t *testing.T, p runner.Program) {
		out := launch(t, p, "k", count, runner.Arg{Buffer: bytes.Repeat([]byte{untouched}, count*resultsSize)}, runner.Arg{Buffer: input})
		failed := map[string]bool{}
		for _, s := range samples {
			for _, op := range operations {
				size := int(op.result+7)/8 + 1
				got, want := out[:size], op.want(s)
				out = out[size:]
				if want != nil && !failed[op.text] && !bytes.Equal(got, append(op.result.bytes(want), untouched)) {
					failed[op.text] = true
					t.Errorf("%s of %#x, %#x, %#x, %d, %g: got % x; want % x", op.text, s.a, s.b, s.c, s.shift, s.float, got, op.result.bytes(want))
				}
			}
		}
	})
}
