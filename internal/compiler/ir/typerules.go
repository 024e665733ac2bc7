package ir

import "slices"

// typeRule reports whether an instruction's result, operands and attributes suit its
// operation. The verifier has already checked the number of operands.
type typeRule func(v *Value) bool

func isIntOrBool(t Type) bool { return t.IsInt() || t.Lane() == Bool }
func isBits(t Type) bool      { return isIntOrBool(t) || t.Lane() == Ptr }

// haveTypes reports whether the values have just these types.
func haveTypes(values []*Value, types ...Type) bool {
	return slices.EqualFunc(values, types, func(v *Value, t Type) bool { return v.Type == t })
}

func allHaveType(values []*Value, t Type) bool {
	return !slices.ContainsFunc(values, func(v *Value) bool { return v.Type != t })
}

func allScalar(values []*Value) bool {
	return !slices.ContainsFunc(values, func(v *Value) bool { return v.Type.IsVector() })
}

// all is the rule for an operation whose operands have the type of its result.
func all(allowed func(Type) bool) typeRule {
	return func(v *Value) bool { return allowed(v.Type) && allHaveType(v.Args, v.Type) }
}

func exactly(result Type, operands ...Type) typeRule {
	return func(v *Value) bool { return v.Type == result && haveTypes(v.Args, operands...) }
}

func compares(allowed func(Type) bool) typeRule {
	return func(v *Value) bool {
		t := v.Args[0].Type
		return allowed(t) && v.Args[1].Type == t && v.Type == Bool.Like(t)
	}
}

func converts(from, to func(Type) bool) typeRule {
	return func(v *Value) bool {
		t := v.Args[0].Type
		return from(t) && to(v.Type) && t.IsVector() == v.Type.IsVector()
	}
}

func anyValue(v *Value) bool     { return v.Type != Void }
func constantType(v *Value) bool { return v.Type != Void && v.Imm&^v.Type.Mask() == 0 }
func queryType(v *Value) bool    { return v.Type == I64 && v.Imm < FactCount.Along(0) }
func barrierTypes(v *Value) bool { return v.Type == Void && v.Imm <= ScopeSubgroup }

func addressType(v *Value) bool {
	hasTarget := v.Global != nil
	switch v.Op {
	case FuncAddr:
		hasTarget = v.Func != nil
	case SlotAddr:
		hasTarget = v.Slot != nil
	}
	return hasTarget && (v.Type == Ptr || v.Type == I64)
}

// mathTypes allows an I32 result, as ilogb has, and an I32 after the first operand, as ldexp has.
func mathTypes(v *Value) bool {
	float := v.Args[0].Type
	fits := func(x *Value) bool { return x.Type == float || x.Type == I32.Like(float) }
	return v.Name != "" && float.IsFloat() && fits(v) && !slices.ContainsFunc(v.Args, func(x *Value) bool { return !fits(x) })
}

// selectTypes allows one Bool to choose between whole vectors.
func selectTypes(v *Value) bool {
	condition := v.Args[0].Type
	return (condition == Bool || condition == Bool.Like(v.Type)) && allHaveType(v.Args[1:], v.Type)
}

func bitcastTypes(v *Value) bool {
	from := v.Args[0].Type
	return from.Size() == v.Type.Size() && from.IsVector() == v.Type.IsVector()
}

func ptrAddTypes(v *Value) bool {
	return v.Type.Lane() == Ptr && haveTypes(v.Args, v.Type, I64.Like(v.Type))
}

func splatTypes(v *Value) bool { return v.Type.IsVector() && haveTypes(v.Args, v.Type.Lane()) }
func pickTypes(v *Value) bool {
	return !v.Type.IsVector() && haveTypes(v.Args, v.Type|Vector, LaneMask)
}

func zipTypes(v *Value) bool {
	return v.Type.IsVector() && allHaveType(v.Args, v.Type) && v.Imm < uint64(len(v.Args))
}

func patternTypes(v *Value) bool {
	return v.Type.IsVector() && v.Type != LaneMask && v.Pattern != "" && allHaveType(v.Args, v.Type)
}

func recordsTypes(v *Value) bool {
	data := v.Type
	if v.Op == ScatterRecords {
		data = v.Args[1].Type
	}
	return v.Args[0].Type == Vector|Ptr && data.IsVector() && data.Size() >= 4 && v.Imm >= 2 && (v.Type == Void) == (v.Op == ScatterRecords)
}

func reductionTypes(v *Value) bool {
	_, isKnown := combiners[v.Name]
	return isKnown && slices.Contains([]Type{I32, I64, F32, F64}, v.Type) && allHaveType(v.Args, v.Type)
}

func resultType(v *Value) bool {
	results := v.Args[0].Results
	return v.Imm < uint64(len(results)) && v.Type == results[v.Imm]
}

// accessTypes is the rule for Load and Store. Only a vector's access can have a mask.
func accessTypes(v *Value) bool {
	t, mask := v.Accessed(), v.Args[1:]
	if v.Op == Store {
		mask = mask[1:]
	}
	maskFits := len(mask) == 0 || t.IsVector() && mask[0].Type == LaneMask
	return v.Args[0].Type == Ptr && maskFits && (v.Type == Void) == (v.Op == Store)
}

func isIndexVector(t Type) bool { return t == Vector|I32 || t == Vector|I64 }

func gatherTypes(v *Value) bool {
	index := v.Args[1].Type
	return v.Type.IsVector() && isIndexVector(index) && haveTypes(v.Args, Ptr, index, LaneMask)
}

func scatterTypes(v *Value) bool {
	index, value := v.Args[1].Type, v.Args[2].Type
	return v.Type == Void && value.IsVector() && isIndexVector(index) && haveTypes(v.Args, Ptr, index, value, LaneMask)
}

func atomicTypes(v *Value) bool {
	isNumber := v.Type.IsInt() || v.Type.IsFloat() && v.Op == AtomicRMW
	isNamed := v.Name != "" || v.Op != AtomicRMW
	return isNumber && isNamed && !v.Type.IsVector() && v.Args[0].Type == Ptr && allHaveType(v.Args[1:], v.Type)
}

// eachTypes leaves the operation that is repeated to the verifier, which knows the table.
func eachTypes(v *Value) bool {
	return (v.Type == Void || v.Type.IsVector()) && v.Args[len(v.Args)-1].Type == LaneMask
}

func callTypes(v *Value) bool {
	if v.Type != Void || v.Func == nil || len(v.Func.Blocks) == 0 {
		return false
	}
	return haveTypes(v.Args, typesOf(v.Func.Params())...) && slices.Equal(v.Results, v.Func.Results)
}

func indirectCallTypes(v *Value) bool {
	return v.Type == Void && v.Args[0].Type == Ptr && allScalar(v.Args)
}

func namedCallTypes(v *Value) bool { return v.Name != "" && !v.Type.IsVector() && allScalar(v.Args) }

func typesOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}
