package handle

import (
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"testing"
)

func TestHandlesSurviveGrowth(t *testing.T) {
	var table Table[int]
	want := map[uintptr]int{}
	for i := range 1000 {
		h := table.Add(i)
		if i%3 == 0 {
			table.Remove(h)
		} else {
			want[h] = i
		}
	}
	for h, value := range want {
		if got, ok := table.Get(h); !ok || got != value {
			t.Errorf("handle %#x gives %d, %t; want %d", h, got, ok, value)
		}
	}
	if got := maps.Collect(table.All()); len(got) != 666 || !maps.Equal(got, want) {
		t.Errorf("All yields %v", got)
	}
}

func TestABadHandleIsNotFound(t *testing.T) {
	var table, other, empty Table[string]
	stale := table.Add("old")
	table.Remove(stale)
	live, foreign := table.Add("new"), other.Add("foreign")
	if indexOf(stale) != indexOf(live) || indexOf(foreign) != indexOf(live) {
		t.Fatal("the test needs three handles of one slot")
	}
	bad := map[string]uintptr{"null": 0, "stale": stale, "foreign": foreign, "small": uintptr(indexOf(live)), "wild": math.MaxUint64}
	for name, h := range bad {
		for _, operation := range []func(uintptr) (string, bool){table.Get, table.Remove, empty.Get, empty.Remove} {
			if got, ok := operation(h); ok || got != "" {
				t.Errorf("the %s handle gives %q, %t", name, got, ok)
			}
		}
	}
	if got, _ := table.Get(live); got != "new" {
		t.Errorf("the live handle gives %q", got)
	}
}

func TestConcurrentUseLosesNothingAndRemovesOnce(t *testing.T) {
	const workers, rounds = 4, 2000
	var table Table[int]
	var contested []uintptr
	for i := range rounds {
		contested = append(contested, table.Add(i))
	}
	var removed atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for i, h := range contested {
				own := table.Add(-i)
				if _, ok := table.Remove(h); ok {
					removed.Add(1)
				}
				if got, ok := table.Get(own); !ok || got != -i {
					t.Errorf("a new handle gives %d, %t; want %d", got, ok, -i)
				}
			}
		})
	}
	group.Wait()
	if removed.Load() != rounds {
		t.Errorf("%d removals of %d handles succeeded", removed.Load(), rounds)
	}
}

func TestALookUpDoesNotAllocate(t *testing.T) {
	var table Table[*int]
	h := table.Add(new(int))
	if n := testing.AllocsPerRun(10, func() { table.Get(h) }); n != 0 {
		t.Errorf("Get allocates %v times", n)
	}
}
