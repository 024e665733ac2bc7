package ir

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Verify returns an error for the first of the IR's rules that m breaks. It changes nothing.
func (m *Module) Verify() error {
	listed := map[*Func]bool{}
	ids := map[int]bool{}
	for _, f := range m.Funcs {
		if ids[f.ID] {
			return fmt.Errorf("two functions are f%d", f.ID)
		}
		ids[f.ID] = true
		listed[f] = true
	}
	for _, f := range m.Funcs {
		if err := f.Verify(); err != nil {
			return err
		}
		for _, other := range f.references() {
			if !listed[other] {
				return fmt.Errorf("f%d refers to f%d, which is not in the module", f.ID, other.ID)
			}
		}
	}
	for _, k := range m.Kernels {
		if !listed[k.Func] {
			return fmt.Errorf("the function of kernel %q is not in the module", k.Name)
		}
		want := len(k.Args) + schedules[k.Schedule].extraParams
		if got := len(k.Func.Params()); got != want {
			return fmt.Errorf("kernel %q passes %d arguments to %d parameters", k.Name, want, got)
		}
	}
	return nil
}

// Verify returns an error for the first of the IR's rules that f breaks. It changes nothing.
//
// Every value is defined once, and its definition dominates its uses. Every instruction has
// the operands that its operation takes. Every block ends in a well-formed exit, whose edges
// stay in the function and give their targets' parameters values of the right types.
// Vectors and masks appear only in a function that has lanes.
func (f *Func) Verify() error {
	c := &verifier{f: f, definitions: make(map[*Value]position, f.Size()), slots: map[*Slot]bool{}}
	if err := c.function(); err != nil {
		return fmt.Errorf("f%d: %w", f.ID, err)
	}
	return nil
}

// position is a place in a function. A block's parameters have the index -1.
type position struct {
	block *Block
	index int
}

type verifier struct {
	f           *Func
	graph       *Graph
	definitions map[*Value]position
	slots       map[*Slot]bool
}

func (c *verifier) function() error {
	if len(c.f.Blocks) == 0 {
		return errors.New("it has no block")
	}
	if bits.OnesCount64(c.f.Lanes) > 1 {
		return fmt.Errorf("its %d lanes are not a power of two", c.f.Lanes)
	}
	for _, s := range c.f.Slots {
		c.slots[s] = true
	}
	if err := c.structure(); err != nil {
		return err
	}
	// Graph reorders the function that it is given.
	c.graph = (&Func{Blocks: c.f.Blocks}).Graph()
	for n, b := range c.f.Blocks {
		if _, reachable := c.graph.Index[b]; !reachable {
			continue
		}
		if err := c.block(b); err != nil {
			return fmt.Errorf("b%d: %w", n, err)
		}
	}
	return nil
}

// structure finds the definitions, and checks what must hold before the graph can be walked.
func (c *verifier) structure() error {
	listed := make(map[*Block]bool, len(c.f.Blocks))
	for n, b := range c.f.Blocks {
		if listed[b] {
			return fmt.Errorf("b%d is listed twice", n)
		}
		listed[b] = true
	}
	for n, b := range c.f.Blocks {
		for i, v := range slices.Concat(b.Params, b.Values) {
			if _, seen := c.definitions[v]; seen {
				return fmt.Errorf("b%d: a value (%v) is defined twice", n, v.Op)
			}
			c.definitions[v] = position{b, max(i-len(b.Params), -1)}
		}
		for _, e := range b.Exit.Edges {
			if !listed[e.To] {
				return fmt.Errorf("b%d: an edge leads out of the function", n)
			}
			if e.To == c.f.Blocks[0] {
				return fmt.Errorf("b%d: an edge leads to the entry block", n)
			}
		}
	}
	return nil
}

func (c *verifier) block(b *Block) error {
	for i, p := range b.Params {
		if p.Op != Param {
			return fmt.Errorf("parameter %d is a %v", i, p.Op)
		}
		if err := c.types(p); err != nil {
			return fmt.Errorf("parameter %d: %w", i, err)
		}
	}
	for i, v := range b.Values {
		if err := c.instruction(v, position{b, i}); err != nil {
			return fmt.Errorf("%s: %w", newPrinter(c.f).instruction(v), err)
		}
	}
	if err := c.exit(b); err != nil {
		return fmt.Errorf("%s: %w", newPrinter(c.f).exit(&b.Exit), err)
	}
	return nil
}

func (c *verifier) instruction(v *Value, at position) error {
	if v.Op >= OpCount || v.Op.IsConstant() || v.Op == Param {
		return errors.New("it is not an instruction")
	}
	if err := c.uses(v.Args, at, v.Op == Result); err != nil {
		return err
	}
	if err := c.types(v); err != nil {
		return err
	}
	switch v.Op {
	case Result:
		if !followsItsCall(v, at) {
			return errors.New("it doesn't directly follow its call")
		}
	case Each:
		return c.oneLane(v)
	}
	return nil
}

func followsItsCall(result *Value, at position) bool {
	if at.index == 0 {
		return false
	}
	before := at.block.Values[at.index-1]
	return before == result.Args[0] || before.Op == Result && before.Args[0] == result.Args[0]
}

// oneLane checks the scalar instruction that an Each repeats.
func (c *verifier) oneLane(each *Value) error {
	if each.Imm >= uint64(OpCount) || Op(each.Imm) == Each || Op(each.Imm).IsCrossLane() {
		return errors.New("it repeats no scalar operation")
	}
	scalar := &Value{Op: Op(each.Imm), Type: each.Type.Lane(), Name: each.Name}
	for _, arg := range each.Args[:len(each.Args)-1] {
		scalar.Args = append(scalar.Args, &Value{Op: Param, Type: arg.Type.Lane()})
	}
	return c.types(scalar)
}

// types checks v against its operation's row of the table.
func (c *verifier) types(v *Value) error {
	row := &properties[v.Op]
	switch {
	case v.Type.Lane() > Ptr || v.Type == Vector:
		return errors.New("its type is unknown")
	case v.Type.IsVector() && c.f.Lanes == 0:
		return errors.New("it is a vector, in a function without lanes")
	case len(v.Args) < row.least || len(v.Args) > row.most:
		return fmt.Errorf("%v doesn't take %d operands", v.Op, len(v.Args))
	case !row.types(v):
		return fmt.Errorf("%v can't give %v from %v", v.Op, v.Type, typesOf(v.Args))
	}
	return nil
}

// uses checks that each operand is available at a position. Only a Result's may have no value.
func (c *verifier) uses(operands []*Value, at position, mayBeVoid bool) error {
	for i, v := range operands {
		if err := c.use(v, at, mayBeVoid); err != nil {
			return fmt.Errorf("operand %d: %w", i, err)
		}
	}
	return nil
}

func (c *verifier) use(v *Value, at position, mayBeVoid bool) error {
	switch {
	case v == nil:
		return errors.New("it is missing")
	case v.Type == Void && !mayBeVoid:
		return errors.New("it has no value")
	case v.Op == SlotAddr && !c.slots[v.Slot]:
		return errors.New("its slot is not the function's")
	case v.Op < OpCount && v.Op.IsConstant():
		return c.types(v)
	}
	definition, defined := c.definitions[v]
	if !defined {
		return errors.New("it is not defined in the function")
	}
	if !c.dominates(definition, at) {
		return errors.New("its definition doesn't dominate this use")
	}
	return nil
}

func (c *verifier) dominates(definition, use position) bool {
	if definition.block == use.block {
		return definition.index < use.index
	}
	_, reachable := c.graph.Index[definition.block]
	return reachable && c.graph.Dominates(definition.block, use.block)
}

func (c *verifier) exit(b *Block) error {
	e, end := &b.Exit, position{b, len(b.Values)}
	if err := c.uses(e.Args, end, false); err != nil {
		return err
	}
	for i, edge := range e.Edges {
		if err := c.uses(edge.Args, end, false); err != nil {
			return fmt.Errorf("edge %d: %w", i, err)
		}
		if params := typesOf(edge.To.Params); !haveTypes(edge.Args, params...) {
			return fmt.Errorf("edge %d passes %v to the parameters %v", i, typesOf(edge.Args), params)
		}
	}
	var edges int
	var operandsFit bool
	switch e.Kind {
	case Return:
		operandsFit = haveTypes(e.Args, c.f.Results...)
	case Jump:
		edges = 1
		operandsFit = len(e.Args) == 0
	case Branch:
		edges = 2
		operandsFit = haveTypes(e.Args, Bool)
	case Switch:
		edges = len(e.Cases) + 1
		operandsFit = len(e.Args) == 1 && isIntOrBool(e.Args[0].Type) && allScalar(e.Args)
	case Trap:
		operandsFit = allScalar(e.Args)
	default:
		return errors.New("it is not an exit")
	}
	switch {
	case !operandsFit:
		return fmt.Errorf("it can't take %v", typesOf(e.Args))
	case len(e.Edges) != edges:
		return fmt.Errorf("it has %d edges, and needs %d", len(e.Edges), edges)
	case len(slices.Compact(slices.Sorted(slices.Values(e.Cases)))) != len(e.Cases):
		return errors.New("it has a case twice")
	}
	return nil
}

// references lists the functions that f calls or takes the address of.
func (f *Func) references() (funcs []*Func) {
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Op == Call {
				funcs = append(funcs, v.Func)
			}
		}
		b.Operands(func(operand **Value) {
			if v := *operand; v.Op == FuncAddr {
				funcs = append(funcs, v.Func)
			}
		})
	}
	return funcs
}
