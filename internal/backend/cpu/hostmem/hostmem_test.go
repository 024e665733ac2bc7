package hostmem

import (
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func spanOf(bytes []byte) span {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))
	return span{start, start + uintptr(len(bytes))}
}

// holes returns the unmapped ranges of this process.
func holes(t *testing.T) []span {
	maps, err := os.ReadFile("/proc/self/maps")
	testenv.Check(t, err)
	return holesIn(string(maps))
}

func isUnmapped(t *testing.T, s span) bool {
	return slices.ContainsFunc(holes(t), func(hole span) bool { return hole.start <= s.start && s.end <= hole.end })
}

func TestHolesComeWidestFirst(t *testing.T) {
	const maps = `00400000-00500000 r-xp 00000000 fe:00 12 /bin/program
00500000-00600000 rw-p 00000000 00:00 0 [heap]
7f0000000000-7f0000001000 rw-p 00000000 00:00 0
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]
`
	if got, want := holesIn(maps), []span{{0x600000, 0x7f0000000000}, {0, 0x400000}}; !slices.Equal(got, want) {
		t.Errorf("got %x; want %x", got, want)
	}
}

func TestBlocksAreAlignedAndHaveNothingAroundThem(t *testing.T) {
	const clearance = 256 << 10
	var blocks []*Block
	requests := []struct{ size, align int }{{1, 128}, {4096, 4096}, {100000, 1 << 16}, {5 << 20, 128}, {1, 1 << 30}}
	for _, r := range requests {
		b, err := Alloc(r.size, r.align)
		testenv.Check(t, err)
		blocks = append(blocks, b)
	}
	for i, b := range blocks {
		b.Bytes[0], b.Bytes[len(b.Bytes)-1] = 1, 1
		if start := spanOf(b.Bytes).start; len(b.Bytes) != requests[i].size || start%uintptr(requests[i].align) != 0 || !Holds(start) {
			t.Errorf("%+v gave %d bytes at %#x", requests[i], len(b.Bytes), start)
		}
		pages := spanOf(b.Pages())
		if !isUnmapped(t, span{pages.start - clearance, pages.start}) || !isUnmapped(t, span{pages.end, pages.end + clearance}) {
			t.Errorf("%+v: something is mapped beside %x", requests[i], pages)
		}
	}
	for _, b := range blocks {
		testenv.Check(t, b.Free())
	}
}

func TestTheHostGetsNeitherAFreedBlockNorAnythingNearIt(t *testing.T) {
	const size, reach = 1 << 20, 32 << 30 // reach is the range of a 32-bit index into doubles
	b, err := Alloc(size, 128)
	testenv.Check(t, err)
	freed := spanOf(b.Pages())
	testenv.Check(t, b.Free())

	hosts, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	testenv.Check(t, err)
	if !isUnmapped(t, span{freed.start - reach, freed.end + reach}) || Holds(spanOf(hosts).start) {
		t.Errorf("the host has memory near the freed block %x; its newest is %x", freed, spanOf(hosts))
	}
	testenv.Check(t, unix.Munmap(hosts))
}

func TestAnAreaIsUsedAgainWithoutHarmToItsLiveBlocks(t *testing.T) {
	const length, room = 1 << 20, 8
	whole, err := deviceArea()
	testenv.Check(t, err)
	start := whole.advance(room*length, length, 0)
	a := &area{span: span{start, start + room*length}, next: start}
	place := func() ([]byte, error) { return a.place(length, length, 0, unix.PROT_READ|unix.PROT_WRITE) }
	free := func(pages []byte) { testenv.Check(t, unix.MunmapPtr(unsafe.Pointer(&pages[0]), length)) }

	kept, err := place()
	testenv.Check(t, err)
	kept[0] = 7
	for range 5 * room {
		pages, err := place()
		testenv.Check(t, err)
		if s := spanOf(pages); s == spanOf(kept) || s.start < a.start || s.end > a.end {
			t.Fatalf("a block is at %x, in the area %x that has a live one at %x", s, a.span, spanOf(kept))
		}
		free(pages)
	}
	if kept[0] != 7 {
		t.Error("the live block has changed")
	}
	free(kept)
	if _, err := a.place(2*room*length, length, 0, unix.PROT_NONE); err == nil {
		t.Error("a block that is larger than the area was placed")
	}
}
