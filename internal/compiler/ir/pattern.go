package ir

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Pattern has a number for each lane. It is a string so that it can be compared, and be part of a map's key.
type Pattern string

// PatternOf returns the pattern of so many lanes that has number(i) in lane i.
func PatternOf(lanes uint64, number func(lane int) int64) Pattern {
	data := make([]byte, 0, 8*lanes)
	for lane := range int(lanes) {
		data = binary.LittleEndian.AppendUint64(data, uint64(number(lane)))
	}
	return Pattern(data)
}

// Lanes returns how many numbers p has.
func (p Pattern) Lanes() int { return len(p) / 8 }

// At returns the number for a lane.
func (p Pattern) At(lane int) int64 {
	return int64(binary.LittleEndian.Uint64([]byte(p[8*lane : 8*lane+8])))
}

// Bounds returns the least number and the greatest.
func (p Pattern) Bounds() (least, greatest int64) {
	least, greatest = p.At(0), p.At(0)
	for lane := range p.Lanes() {
		least, greatest = min(least, p.At(lane)), max(greatest, p.At(lane))
	}
	return least, greatest
}

func (p Pattern) String() string {
	numbers := make([]string, p.Lanes())
	for lane := range numbers {
		numbers[lane] = strconv.FormatInt(p.At(lane), 10)
	}
	return "{" + strings.Join(numbers, " ") + "}"
}

// Literal emits the vector of integers that has number(i) in lane i.
func (b *Builder) Literal(t Type, number func(lane int) int64) *Value {
	return b.Append(&Value{Op: Literal, Type: t, Pattern: PatternOf(b.Func.Lanes, number)})
}

// Shuffle emits the vector whose lane i is lane source(i) of one or two vectors. The lanes of the second follow those of the first.
func (b *Builder) Shuffle(source func(lane int) int, vectors ...*Value) *Value {
	pattern := PatternOf(b.Func.Lanes, func(lane int) int64 { return int64(source(lane)) })
	return b.Append(&Value{Op: Shuffle, Type: vectors[0].Type, Args: vectors, Pattern: pattern})
}
