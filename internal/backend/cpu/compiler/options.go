package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/vectorize"
	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// options are the choices that shape a binary, besides the image.
type options struct {
	features     []string // the processor's extensions that the code may use
	maths        mathsSource
	portable     bool   // see portable.go
	vectorBits   int    // zero for none
	subgroupSize int    // for the kernels that require none
	debugDir     string // if set, the build is for a debugger
	dumpDir      string // if set, the build is shown there, and is no different
	whyScalar    error  // set if no kernel is to be vectorized
	target       vectorize.Target
	flags        []string // for the C compiler
	link         cache.Key
	shape        *Shape // or nil; link covers it
}

// readOptions combines the environment's settings with a module's build options.
func readOptions(given string) (*options, error) {
	values := settings.Current()
	o := &options{features: features(), maths: availableMaths(), debugDir: values.DebugDir, dumpDir: values.DumpDir}
	o.portable = slices.Contains(strings.Fields(given), cpubinary.PortableOption)
	o.subgroupSize = cmp.Or(values.SubgroupSize, abi.SubgroupSize)
	for option := range strings.FieldsSeq(given) {
		if text, ok := strings.CutPrefix(option, cpubinary.SubgroupSizeOption); ok {
			size, err := settings.ParseSubgroupSize(text)
			if err != nil {
				return nil, fmt.Errorf("the build option %s: %w", option, err)
			}
			o.subgroupSize = size
		}
	}
	o.vectorBits = widestVectors(o.features)
	limit := values.VectorBits
	if limit < o.vectorBits && limit > 0 && runtime.GOARCH == "amd64" {
		o.flags = append(o.flags, map[int]string{128: "-mno-avx", 256: "-mno-avx512f"}[limit])
	}
	o.vectorBits = min(o.vectorBits, limit)
	if limit == 0 {
		o.whyScalar = errors.New(settings.VectorBits + " is 0")
	}
	if o.debugDir != "" {
		dir, err := filepath.Abs(o.debugDir)
		if err != nil {
			return nil, err
		}
		o.debugDir = dir
		o.vectorBits = 0
		o.flags = append(o.flags, "-g", "-O0")
		o.whyScalar = errors.New(settings.DebugDir + " is set")
	}
	o.chooseTarget()
	return o, nil
}

// chooseTarget tells the vectorizer what the other options allow.
func (o *options) chooseTarget() {
	x86 := runtime.GOARCH == "amd64"
	o.target = vectorize.Target{Lanes: uint64(o.vectorBits / 32), Registers: 32, FMA: !x86 || o.vectorBits > 128}
	if x86 && o.vectorBits < 512 {
		o.target.Registers = 16
	}
	if o.maths == vectorMaths {
		// The library is within 4 units in the last place, which OpenCL allows these.
		o.target.Maths = strings.Fields("sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc hypot pow")
		o.target.RoughMaths = strings.Fields("exp10 expm1 log1p zx_cbrt")
	}
}

// forDebugger reports whether the code is to be unoptimised and scalar, with the user's lines.
func (o *options) forDebugger() bool { return o.debugDir != "" }

// mustCompile reports whether the user wants files that only a fresh build writes.
func (o *options) mustCompile() bool { return !o.portable && (o.forDebugger() || o.dumpDir != "") }

// variantKey identifies the code that these options give, whatever the model of processor.
func (o *options) variantKey() cache.Key {
	choices := fmt.Append(nil, o.features, o.vectorBits, o.subgroupSize, o.maths, o.target, o.flags)
	return cache.KeyOf([]byte(fingerprint), []byte(runtime.GOARCH), choices, o.link[:])
}

// key identifies the code that these options give when it is tuned for this model of processor.
func (o *options) key() cache.Key {
	model := thisModel()
	variant := o.variantKey()
	return cache.KeyOf(model[:], variant[:])
}

func (o *options) cacheKey(code []byte) cache.Key {
	target := o.key()
	return cache.KeyOf(target[:], fmt.Append(nil, o.portable), code)
}

func (o *options) processorFlags() []string {
	if o.portable {
		return append(featureFlags(o.features), "-mtune=generic")
	}
	return append(featureFlags(o.features), "-mtune=native")
}

// mathsFlags returns the linker's flags for the maths functions that the files call.
func (o *options) mathsFlags(files []cgen.File) []string {
	if o.maths == lentMaths || !slices.ContainsFunc(files, func(f cgen.File) bool { return f.Maths }) {
		return nil
	}
	return []string{"-Wl,--as-needed", "-lm"}
}

// printing returns the options for cgen. The C that is kept for a debugger is named after the module's SPIR-V.
func (o *options) printing(code []byte) cgen.Options {
	printing := cgen.Options{Lanes: int(o.target.Lanes), VectorFunction: o.vectorFunction}
	switch {
	case o.portable:
		printing.Files = 1 // so that the binary doesn't depend on the number of cores
	case !o.forDebugger():
		printing.Files = runtime.GOMAXPROCS(0)
	default:
		key := cache.KeyOf(code, o.link[:])
		printing.Path = filepath.Join(o.debugDir, fmt.Sprintf("module-%x.c", key[:8]))
	}
	return printing
}

// vectorFunction names a function of glibc's libmvec, by x86's vector function ABI.
func (o *options) vectorFunction(name string, lanes, params int) string {
	forDoubles := slices.Contains(o.target.Maths, name) || slices.Contains(o.target.RoughMaths, name)
	forFloats := slices.Contains(o.target.Maths, strings.TrimSuffix(name, "f"))
	if !forDoubles && !forFloats {
		return ""
	}
	bits := 64 * lanes
	if !forDoubles {
		bits = 32 * lanes
	}
	isa := map[int]byte{128: 'b', 256: 'd', 512: 'e'}[bits]
	return fmt.Sprintf("_ZGV%cN%d%s_%s", isa, lanes, strings.Repeat("v", params), strings.TrimPrefix(name, "zx_"))
}
