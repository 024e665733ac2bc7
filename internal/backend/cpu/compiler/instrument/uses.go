package instrument

import (
	"github.com/zeoffload/zeoffload/internal/backend/cpu/abi"
	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// An undefined value is used when it decides a branch, an address or an atomic's arithmetic, when it is
// passed to the driver, and when it is stored in a buffer as a result. results.go has that last use.

// undefinedIf tells the driver of an event, if the condition holds.
func (c *function) undefinedIf(b *ir.Builder, site, condition *ir.Value, event abi.Undefined, p, size *ir.Value) {
	if !condition.Is(0) && !c.callsHost {
		check(b, "undefined", site, condition, small(event), p, size)
	}
}

// use reports a use of x if any of its bits is undefined.
func (c *function) use(b *ir.Builder, use abi.Undefined, x *ir.Value) {
	if !c.shadow(x).Is(0) {
		c.undefinedIf(b, c.site(b, false), c.anyUndefined(b, x), use, null(), number(0))
	}
}

// useInPrintf checks the values in printf's array of zecpu_printf_arg.
func (c *function) useInPrintf(b *ir.Builder, call *ir.Value) {
	const recordSize = 16
	records, count := call.Args[1], call.Args[2].Imm
	undefined := ir.Bits(ir.Bool, 0)
	for i := range count {
		shadow := loadShadow(b, ir.I64, slotBits(b, b.Offset(records, i*recordSize)))
		undefined = b.Do(ir.Or, undefined, isNonzero(b, shadow))
	}
	c.undefinedIf(b, c.site(b, false), undefined, abi.UseInCall, null(), number(0))
}
