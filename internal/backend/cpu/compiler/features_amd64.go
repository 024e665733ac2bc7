package compiler

/*
#include <cpuid.h>

typedef struct { unsigned ebx, ecx; } cpuid_leaf;

static cpuid_leaf read_leaf(unsigned number) {
  cpuid_leaf leaf = {0};
  unsigned eax, edx;
  __get_cpuid_count(number, 0, &eax, &leaf.ebx, &leaf.ecx, &edx);
  return leaf;
}
*/
import "C"

import (
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// readFeatures names, as C compilers do, the extensions that they use unasked.
// Package cpu lacks some, and knows whether the system saves the vector registers.
func readFeatures() []string {
	basic := C.read_leaf(1)
	structured := C.read_leaf(7)
	extended := C.read_leaf(0x80000001)
	x := &cpu.X86
	avx512 := x.HasAVX2 && x.HasAVX512F
	return present(map[string]bool{
		"sse3": x.HasSSE3, "ssse3": x.HasSSSE3, "sse4.1": x.HasSSE41, "sse4.2": x.HasSSE42,
		"popcnt": x.HasPOPCNT, "cx16": x.HasCX16, "bmi": x.HasBMI1, "bmi2": x.HasBMI2,
		"avx": x.HasAVX, "avx2": x.HasAVX2, "fma": x.HasFMA,
		"f16c":   x.HasAVX && basic.ecx&C.bit_F16C != 0,
		"movbe":  basic.ecx&C.bit_MOVBE != 0,
		"lzcnt":  extended.ecx&C.bit_LZCNT != 0,
		"prfchw": extended.ecx&C.bit_PRFCHW != 0,
		"gfni":   structured.ecx&C.bit_GFNI != 0,

		"avx512f":         avx512,
		"avx512vl":        avx512 && x.HasAVX512VL,
		"avx512bw":        avx512 && x.HasAVX512BW,
		"avx512dq":        avx512 && x.HasAVX512DQ,
		"avx512cd":        avx512 && x.HasAVX512CD,
		"avx512vbmi":      avx512 && x.HasAVX512VBMI,
		"avx512vbmi2":     avx512 && x.HasAVX512VBMI2,
		"avx512vnni":      avx512 && x.HasAVX512VNNI,
		"avx512bitalg":    avx512 && x.HasAVX512BITALG,
		"avx512vpopcntdq": avx512 && x.HasAVX512VPOPCNTDQ,
	})
}

// baselineFlags allow no extension, even if the C compiler was configured to use some by default.
var baselineFlags = []string{"-march=x86-64"}

func featureFlags(features []string) []string {
	flags := slices.Clone(baselineFlags)
	for _, name := range features {
		flags = append(flags, "-m"+name)
	}
	return flags
}

// levels are those of the x86-64 psABI that widen the vectors, plainest first.
var levels = []level{
	{"x86-64", nil},
	{"x86-64-v3", strings.Fields(version3)},
	{"x86-64-v4", strings.Fields(version3 + " avx512f avx512bw avx512cd avx512dq avx512vl")},
}

const version3 = "cx16 popcnt sse3 ssse3 sse4.1 sse4.2 avx avx2 bmi bmi2 f16c fma lzcnt movbe"
