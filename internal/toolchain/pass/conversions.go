package pass

import (
	"math"
	"regexp"
	"strings"

	"github.com/zeoffload/zeoffload/internal/toolchain/llvm"
)

// integerConversion matches the mangled name of an OpenCL conversion between integers, such as
// convert_uchar4_sat(int4). Its groups are the result's "u", the "_sat", and the mangling of the operand's element.
var integerConversion = regexp.MustCompile(`^_Z\d+convert_(u?)(?:char|short|int|long)\d*(_sat)?(?:_rt[enpz])?(?:Dv\d+_)?([cahstijlm])$`)

// signedManglings are those of char, signed char, short, int and long.
const signedManglings = "casil"

// expandConversions replaces OpenCL's conversions between integers by LLVM's own operations:
//
//	%y = convert_ulong(uchar %x)       =>   %y = zext %x
//	%y = convert_uchar_sat(uint %x)    =>   %y = select (%x > 255), 255, (trunc %x)
//
// The back end of clang 22 extends by the wrong sign. Both 22 and 23 saturate as if the operand and the result
// always differed in sign.
func (u *unit) expandConversions() {
	for _, f := range u.Functions() {
		match := integerConversion.FindStringSubmatch(f.Name())
		if match == nil || !f.IsDeclaration() {
			continue
		}
		c := conversion{toSigned: match[1] == "", fromSigned: strings.Contains(signedManglings, match[3])}
		for _, call := range f.Users() {
			u.Replace(call, func(b llvm.Builder) llvm.Value {
				if match[2] == "" {
					return c.wrap(b, call.Type(), call.Args()[0])
				}
				return expandCall(b, call, c.saturate)
			})
		}
		f.Erase()
	}
}

type conversion struct{ fromSigned, toSigned bool }

// wrap converts a scalar or a vector as a cast in C does.
func (c conversion) wrap(b llvm.Builder, to llvm.Type, x llvm.Value) llvm.Value {
	switch {
	case b.Size(to) == b.Size(x.Type()):
		return x
	case b.Size(to) < b.Size(x.Type()):
		return b.Cast(llvm.Trunc, x, to)
	case c.fromSigned:
		return b.Cast(llvm.SExt, x, to)
	}
	return b.Cast(llvm.ZExt, x, to)
}

// saturate is an expansion. It clamps the operand at each of the result's limits that the operand can pass.
func (c conversion) saturate(b llvm.Builder, to llvm.Type, x []llvm.Value) []llvm.Value {
	from := x[0].Type()
	result := c.wrap(b, to, x[0])
	less := llvm.ULess
	if c.fromSigned {
		less = llvm.SLess
	}
	if most := largest(to, c.toSigned); most < largest(from, c.fromSigned) {
		result = b.Select(b.Compare(less, from.Const(most), x[0]), to.Const(most), result)
	}
	switch {
	case c.fromSigned && !c.toSigned:
		result = b.Select(b.Compare(less, x[0], from.Const(0)), to.Const(0), result)
	case c.fromSigned && to.Bits() < from.Bits():
		least := signBit(b, to)
		result = b.Select(b.Compare(less, x[0], b.Cast(llvm.SExt, least, from)), least, result)
	}
	return one(result)
}

func largest(t llvm.Type, signed bool) uint64 {
	var most uint64 = math.MaxUint64
	most >>= 64 - t.Bits()
	if signed {
		return most >> 1
	}
	return most
}

// alignedHalves matches the built-ins that step through memory by four halves, and convert three.
var alignedHalves = regexp.MustCompile(`^_Z\d+v(?:load|store)a_half3(?:_rt[enpz])?(?:Dv3_[fd])?mP`)

// indexAlignedHalves moves the offset of vloada_half3 and vstorea_half3 into the address:
//
//	vloada_half3(%i, %p)   =>   vloada_half3(0, %p + 4×%i)
//
// The back end emits vload_half3 for the first, which steps by three. At offset 0 the two are the same.
func (u *unit) indexAlignedHalves() {
	for _, f := range u.Functions() {
		if !alignedHalves.MatchString(f.Name()) || !f.IsDeclaration() {
			continue
		}
		for _, call := range f.Users() {
			args := call.Args()
			offset := len(args) - 2
			address := len(args) - 1
			u.Before(call, func(b llvm.Builder) {
				call.SetOperand(address, b.Element(b.Int(64), args[address], args[offset]))
				call.SetOperand(offset, b.Int(64).Const(0))
			})
		}
	}
}
