package ir_test

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
	"github.com/zeoffload/zeoffload/internal/testing/irtest"
)

func TestAFunctionPrintsAsItsText(t *testing.T) {
	f := &ir.Func{ID: 3, Name: "sum", Results: []ir.Type{ir.F32}}
	b := &ir.Builder{Func: f, Block: f.NewBlock(), Pos: &ir.Pos{File: "a.cl", Line: 7}}
	p := b.Block.AddParam(ir.Ptr)
	id := b.Query(ir.GlobalID, 1)
	b.Pos = nil
	b.Store(b.Offset(f.NewSlot(16, 8), 8), id).Volatile = true
	x := b.Emit(ir.Load, ir.F32, b.Offset(p, ^uint64(3)))
	x.Imm = 4
	result := b.Choose(b.DoImm(ir.Eq, id, 0),
		func() *ir.Value { return b.Float(ir.F32, 0.1) },
		func() *ir.Value { return b.Named(ir.Math, "sin", ir.F32, x) })
	b.Block.Exit.Args = []*ir.Value{result}

	const want = `func f3 -> (f32) name="sum"
  slot s0 size=16 align=8
b0(%0:ptr):
  %1:i64 = query[global_id y] at "a.cl":7
  store[volatile] &s0+8, %1
  %2:ptr = ptradd %0, -4:i64
  %3:f32 = load[align=4] %2
  %4:bool = eq %1, 0:i64
  branch[likely] %4, b1, b2
b1:
  jump b3(0.1:f32)
b2:
  %5:f32 = math[sin] %3
  jump b3(%5)
b3(%6:f32):
  return %6
`
	if got := f.String(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestEveryKindOfLineReadsBackAsItWasPrinted(t *testing.T) {
	const text = `module local_size=32 zero_local checked
global g0 name="a \"b\"; c" size=24 align=8 constant read_only
  chunk 0 "\x01\xff"
  chunk 8 &g1+4
  chunk 16 &f0
global g1 size=8 align=8 extern="outside"
local l16 size=16 align=4
export g0
structor f0
kernel "k" f1(value 0, local 8) whole_group frame=64 fuse=128 subgroup=8 transposed once constructs

func f0 -> (i32, f64) supplied
b0:
  return -1:i32, 0x7ff8000000000000:f64 at system "x.h":1 or "y.c":2

func f1 lanes=8
b0(%0:ptr, %1:ptr, %2:ptr):
  %3:(i32, f64) = call[f0]
  %4:i32 = result[0] %3
  %5:<i32> = iota[-3]
  %6:<bool> = slt %5, 0:<i32>
  %7:<i32> = each[atomic_rmw add unshared] &l16+4, %5, %6
  %8:<f16> = gather[2] %0, %7, 1:<bool>
  %9:<f16> = zip[0] %8, 0x3c00:<f16>
  barrier[subgroup]
  switch %4, b1, 5: b2(&g0-8:i64), 4294967295: b1
b1:
  return
b2(%10:i64):
  trap "at %d\n", %10
`
	if got := irtest.Module(t, text).String(); got != text {
		t.Errorf("got:\n%s\nwant:\n%s", got, text)
	}
}

func TestBrokenIRStillPrints(t *testing.T) {
	f := irtest.Func(t, "func f0\nb0(%x:i32):\n%y:i32 = add %x, %x\nreturn")
	f.Blocks[0].Values[0].Args = []*ir.Value{nil, {Op: ir.Param, Type: ir.I32}}
	f.Blocks[0].Exit = ir.JumpTo(&ir.Block{})
	if got := f.String(); !strings.HasSuffix(got, "add ?, ?\n  jump ?\n") {
		t.Errorf("got:\n%s", got)
	}
}
