package check

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cell is a zecpu_cell of exec/race.h: the records of a write and of a read.
type cell struct{ write, read Stamp }

const cellSize = uint64(unsafe.Sizeof(cell{}))

// split is the write of a word whose bytes each have their own cell.
const split = ^Stamp(0)

// shadow is the memory that describes an object. Its size is a fixed multiple of the object's,
// and a large one takes only the pages that are touched.
type shadow struct {
	// defined has a bit for each bit of the object, which is set once that has a value. It is nil if all count as having one.
	defined      []byte
	words, bytes []cell // nil if the object is not watched for races
	mapping      []byte // that holds them all, if they are not on Go's heap
}

var warnOfNoShadow sync.Once

// newShadow returns one in which nothing is defined and nothing has been accessed.
func newShadow(size uint64, tracksDefinedness bool) (s shadow) {
	const worthMapping = 4 << 10
	words := (size + 3) / 4
	total := 5*words*cellSize + size
	var memory unsafe.Pointer
	if size < worthMapping {
		memory = unsafe.Pointer(&make([]uint64, total/8+1)[0])
	} else {
		var err error
		s.mapping, err = unix.Mmap(-1, 0, int(total), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
		if err != nil {
			warnOfNoShadow.Do(func() {
				fmt.Fprintf(os.Stderr, "zeoffload: warning: races and uninitialised values will be missed in %s, for lack of shadow memory: %v\n", bytes(size), err)
			})
			return shadow{}
		}
		memory = unsafe.Pointer(&s.mapping[0])
	}
	cells := unsafe.Slice((*cell)(memory), 5*words)
	s.words, s.bytes = cells[:words], cells[words:]
	if tracksDefinedness && size > 0 {
		s.defined = unsafe.Slice((*byte)(unsafe.Add(memory, 5*words*cellSize)), size)
	}
	return s
}

// discard gives back the pages of a freed object's shadow. They stay mapped, as a kernel may still be using the object.
func (s *shadow) discard() error {
	if s.mapping == nil {
		return nil
	}
	return unix.Madvise(s.mapping, unix.MADV_DONTNEED)
}

func (s *shadow) free() error {
	if s.mapping == nil {
		return nil
	}
	return unix.Munmap(s.mapping)
}

// biased returns where the array's element 0 would be, if its first element had the index first.
func biased[T any](array []T, first uint64) uint64 {
	if len(array) == 0 {
		return 0
	}
	return uint64(uintptr(unsafe.Pointer(&array[0]))) - first*uint64(unsafe.Sizeof(array[0]))
}

// definedBits returns the definedness of the part of a range that is in the object, or nil.
func (o *Object) definedBits(address, size uint64) []byte {
	if o == nil || o.definedness() == nil {
		return nil
	}
	bits := o.shadow.defined[address-o.Start:]
	return bits[:min(size, uint64(len(bits)))]
}

// CopyDefinedness follows a copy that no kernel makes. Memory that is in no object, as at address zero, is defined.
func CopyDefinedness(to, from, size uint64) {
	table.RLock()
	defer table.RUnlock()
	target := liveObject(to).definedBits(to, size)
	copied := copy(target, liveObject(from).definedBits(from, size))
	rest := target[copied:]
	if len(rest) == 0 {
		return
	}
	rest[0] = 0xff
	for done := 1; done < len(rest); done *= 2 {
		copy(rest[done:], rest[:done])
	}
}
