package interval

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// model is a naive Map: for each address from base on, the entry that holds it, or the zero Entry.
type model struct {
	base   uint64
	owners []Entry[int]
}

// first returns the lowest entry that holds an address in [begin, end).
func (m *model) first(begin, end uint64) Entry[int] {
	for i, owner := range m.owners {
		if address := m.base + uint64(i); begin <= address && address < end && owner.Value != 0 {
			return owner
		}
	}
	return Entry[int]{}
}

func (m *model) previous(address uint64) (last Entry[int]) {
	for _, owner := range m.owners {
		if owner.Value != 0 && owner.End <= address {
			last = owner
		}
	}
	return last
}

func (m *model) set(begin, end uint64, owner Entry[int]) {
	for address := begin; address < end; address++ {
		m.owners[address-m.base] = owner
	}
}

func (m *model) values() (values []int) {
	for _, owner := range slices.Compact(slices.Clone(m.owners)) {
		if owner.Value != 0 {
			values = append(values, owner.Value)
		}
	}
	return values
}

func TestRandomOperationsAgreeWithANaiveModel(t *testing.T) {
	const addresses, steps = 1024, 4000 // enough entries for a tree of more than one node
	for seed, base := range []uint64{0, 1 << 40, math.MaxUint64 - addresses + 1} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var m Map[int]
		naive := model{base, make([]Entry[int], addresses)}
		for step := 1; step <= steps; step++ {
			offset := random.IntN(addresses)
			begin := base + uint64(offset)
			end := base + uint64(min(max(offset+random.IntN(8)-1, 0), addresses-1)) // sometimes empty or reversed
			expect := func(name string, want Entry[int]) func(Entry[int], bool) {
				return func(got Entry[int], found bool) {
					if got != want || found != (want.Value != 0) {
						t.Fatalf("seed %d, step %d: %s of [%#x, %#x) gave %v, %t; want %v", seed, step, name, begin, end, got, found, want)
					}
				}
			}
			holder, overlap := naive.owners[offset], naive.first(begin, end)
			expect("Find", holder)(m.Find(begin))
			expect("Overlap", overlap)(m.Overlap(begin, end))
			expect("Next", naive.first(begin, math.MaxUint64))(m.Next(begin))
			expect("Previous", naive.previous(begin))(m.Previous(begin))

			if random.IntN(4) == 0 {
				expect("Delete", holder)(m.Delete(begin))
				naive.set(holder.Begin, holder.End, Entry[int]{})
			} else {
				fits := begin < end && overlap.Value == 0
				if got := m.Insert(begin, end, step); got != fits {
					t.Fatalf("seed %d, step %d: Insert of [%#x, %#x) gave %t", seed, step, begin, end, got)
				}
				if fits {
					naive.set(begin, end, Entry[int]{begin, end, step})
				}
			}
			if got, want := slices.Collect(m.Values()), naive.values(); !slices.Equal(got, want) || m.Len() != len(want) {
				t.Fatalf("seed %d, step %d: the map has %d entries, %v; want %v", seed, step, m.Len(), got, want)
			}
		}
	}
}

func TestLookUpsDoNotAllocate(t *testing.T) {
	var m Map[int]
	for i := range 1000 {
		m.Insert(uint64(16*i), uint64(16*i+8), i)
	}
	allocations := testing.AllocsPerRun(10, func() {
		held, _ := m.Find(804)
		overlap, _ := m.Overlap(808, 820)
		next, _ := m.Next(808)
		previous, _ := m.Previous(808)
		if got := [4]int{held.Value, overlap.Value, next.Value, previous.Value}; got != [4]int{50, 51, 51, 50} {
			t.Errorf("found %v", got)
		}
	})
	if allocations != 0 {
		t.Errorf("four look-ups allocate %v times", allocations)
	}
}
