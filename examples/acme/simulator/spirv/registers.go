package spirv

import (
	"encoding/binary"
	"math"
)

func (w *item) bytes(v *value) []byte {
	if v.isConstant {
		return w.module.constants[v.offset:][:v.typ.size]
	}
	return w.registers[v.offset:][:v.typ.size]
}

// lane returns the bytes of one lane. A scalar has the same value in every lane.
func (w *item) lane(v *value, lane int) []byte {
	if v.typ.lanes == 1 {
		return w.bytes(v)
	}
	return w.bytes(v)[uint64(lane)*v.typ.laneSize:][:v.typ.laneSize]
}

func decode(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func encode(data []byte, number uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], number)
	copy(data, word[:])
}

func truncate(number, size uint64) uint64 { return number << (64 - 8*size) >> (64 - 8*size) }

func signExtend(number, size uint64) int64 { return int64(number) << (64 - 8*size) >> (64 - 8*size) }

func (w *item) get(v *value, lane int) uint64 { return decode(w.lane(v, lane)) }

func (w *item) set(v *value, lane int, number uint64) { encode(w.lane(v, lane), number) }

func (w *item) signed(v *value, lane int) int64 { return signExtend(w.get(v, lane), v.typ.laneSize) }

// float widens a float of 32 bits. Rounding to it again after one basic operation gives the right result.
func (w *item) float(v *value, lane int) float64 {
	if v.typ.laneSize == 4 {
		return float64(math.Float32frombits(uint32(w.get(v, lane))))
	}
	return math.Float64frombits(w.get(v, lane))
}

// bitsOf rounds a number to a float of that size.
func bitsOf[T float64 | int64 | uint64](number T, size uint64) uint64 {
	if size == 4 {
		return uint64(math.Float32bits(float32(number)))
	}
	return math.Float64bits(float64(number))
}
