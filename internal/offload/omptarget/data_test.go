package omptarget

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// onCPU is a runtime with no image, the number of its CPU device, and some host memory to map.
type onCPU struct {
	*Runtime
	number int
	memory []byte
}

func newOnCPU(t *testing.T) *onCPU {
	p, err := plugin.Open()
	testenv.Check(t, err)
	r, err := New(Host{Plugin: p, Stderr: io.Discard, Fatal: func(err error) { t.Fatal(err) }})
	testenv.Check(t, err)
	memory, err := unix.Mmap(-1, 0, 1<<16, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	testenv.Check(t, err)
	t.Cleanup(func() {
		testenv.Check(t, p.Close())
		testenv.Check(t, unix.Munmap(memory))
	})
	return &onCPU{r, r.NumDevices() - 1, memory}
}

func cpuNumber(t *testing.T) int { return newOnCPU(t).number }

func (c *onCPU) address(offset int) uint64 { return uint64(uintptr(unsafe.Pointer(&c.memory[offset]))) }

type section struct {
	From, To int
	Kind     mapType
}

func (c *onCPU) move(directive Data, sections ...section) error {
	var begins, sizes, kinds []uint64
	for _, s := range sections {
		begins = append(begins, c.address(s.From))
		sizes = append(sizes, uint64(s.To-s.From))
		kinds = append(kinds, uint64(s.Kind))
	}
	return c.Move(directive, nil, c.number, len(sections), Clauses{Bases: &begins[0], Begins: &begins[0], Sizes: &sizes[0], Types: &kinds[0]})
}

// storage is a mapping of the model. The model follows the specification of the map
// clause with a list and loops, and shares no code with the runtime.
type storage struct {
	from, to, count int
	data            []byte
}

type model struct {
	host     []byte
	mappings []*storage
}

func (m *model) holder(s section) *storage {
	if i := slices.IndexFunc(m.mappings, func(o *storage) bool { return o.from <= s.From && s.To <= o.to }); i >= 0 {
		return m.mappings[i]
	}
	return nil
}

func (m *model) enter(sections []section) (ok bool) {
	var fresh []*storage
	for _, s := range slices.SortedFunc(slices.Values(sections), func(a, b section) int { return a.From - b.From }) {
		switch last := len(fresh) - 1; {
		case m.holder(s) != nil:
		case slices.ContainsFunc(m.mappings, func(o *storage) bool { return o.from < s.To && s.From < o.to }):
			return false
		case last >= 0 && s.From < fresh[last].to:
			fresh[last].to = max(fresh[last].to, s.To)
		default:
			fresh = append(fresh, &storage{from: s.From, to: s.To, data: make([]byte, len(m.host))})
		}
	}
	m.mappings = append(m.mappings, fresh...)
	for _, o := range m.mappings {
		if slices.ContainsFunc(sections, func(s section) bool { return m.holder(s) == o }) {
			o.count++
		}
	}
	for _, s := range sections {
		if o := m.holder(s); o.count == 1 || s.Kind&mapAlways != 0 {
			copy(o.data[s.From:s.To], m.host[s.From:])
		}
	}
	return true
}

func (m *model) exit(sections []section) {
	for _, o := range m.mappings {
		if slices.ContainsFunc(sections, func(s section) bool { return m.holder(s) == o }) {
			o.count--
		}
		if slices.ContainsFunc(sections, func(s section) bool { return m.holder(s) == o && s.Kind&mapDelete != 0 }) {
			o.count = 0
		}
	}
	for _, s := range sections {
		if o := m.holder(s); o != nil && s.Kind&mapFrom != 0 && (o.count == 0 || s.Kind&mapAlways != 0) {
			copy(m.host[s.From:s.To], o.data[s.From:])
		}
	}
	m.mappings = slices.DeleteFunc(m.mappings, func(o *storage) bool { return o.count == 0 })
}

func TestDataDirectivesFollowTheSpecification(t *testing.T) {
	const size = 24
	c := newOnCPU(t)
	sections := func(t *rapid.T, kinds ...mapType) []section {
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) section {
			from := rapid.IntRange(0, size-1).Draw(t, "from")
			return section{from, rapid.IntRange(from+1, min(from+6, size)).Draw(t, "to"), rapid.SampledFrom(kinds).Draw(t, "kind")}
		}), 1, 4).Draw(t, "sections")
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{host: slices.Clone(c.memory[:size])}
		check := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		defer func() {
			for i := range size {
				check(c.move(Exit, section{i, i + 1, mapDelete}))
			}
		}()
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				m.host = rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "bytes")
				copy(c.memory, m.host)
			},
			"enter": func(t *rapid.T) {
				list := sections(t, mapTo, mapTo|mapAlways)
				err := c.move(Enter, list...)
				if ok := m.enter(list); ok != (err == nil) {
					t.Fatalf("got %v; the directive is valid: %t", err, ok)
				}
			},
			"exit": func(t *rapid.T) {
				list := sections(t, 0, mapFrom, mapFrom|mapAlways, mapDelete)
				m.exit(list)
				check(c.move(Exit, list...))
			},
			"": func(t *rapid.T) {
				if !bytes.Equal(c.memory[:size], m.host) {
					t.Fatalf("the host has %v, want %v", c.memory[:size], m.host)
				}
				for i := range size {
					mapped, err := c.MappedPointer(c.address(i), c.number)
					check(err)
					if (mapped != 0) != (m.holder(section{From: i, To: i + 1}) != nil) {
						t.Fatalf("byte %d is mapped to %#x", i, mapped)
					}
				}
			},
		})
	})
}

func TestADirectiveOnPresentDataAllocatesNothing(t *testing.T) {
	c := newOnCPU(t)
	testenv.Check(t, c.move(Enter, section{0, 64, mapTo}))
	begin, size, kind := c.address(0), uint64(64), uint64(mapTo|mapFrom)
	clauses := Clauses{Bases: &begin, Begins: &begin, Sizes: &size, Types: &kind}
	allocations := testing.AllocsPerRun(100, func() {
		testenv.Check(t, c.Move(Enter, nil, c.number, 1, clauses))
		testenv.Check(t, c.Move(Exit, nil, c.number, 1, clauses))
	})
	if allocations != 0 {
		t.Errorf("an entry and an exit allocate %v times", allocations)
	}
}

// A thread that finds a mapping must not use it until the thread that created it has finished copying.
func TestThreadsShareAMappingThatComesAndGoes(t *testing.T) {
	const size, threads = 1 << 15, 8
	c := newOnCPU(t)
	var all sync.WaitGroup
	for i := range size {
		c.memory[i] = byte(i%251 + 1)
	}
	for thread := range threads {
		all.Go(func() {
			for round := range 200 {
				at := (thread*4099 + round*131) % size // a byte of the shared array
				own := size + thread                   // a byte that only this thread uses
				err := c.move(Enter, section{0, size, mapTo}, section{own, own + 1, 0})
				mapped, _ := c.MappedPointer(c.address(at), c.number)
				if err == nil {
					err = c.Copy(Array{Address: c.address(own), Device: initialDevice}, Array{Address: mapped, Device: c.number}, 1, nil)
				}
				if err == nil {
					err = c.move(Exit, section{own, own + 1, 0}, section{0, size, 0})
				}
				if err != nil || c.memory[own] != c.memory[at] {
					t.Errorf("byte %d is %d on the device, want %d (%v)", at, c.memory[own], c.memory[at], err)
					return
				}
			}
		})
	}
	all.Wait()
	if mapped, err := c.MappedPointer(c.address(0), c.number); mapped != 0 || err != nil {
		t.Errorf("the array is still mapped to %#x (%v)", mapped, err)
	}
}

// The figures are worked by hand from LLVM's rules and its defaults for SPIR-V.
func TestGeometryForLLVMsRuntime(t *testing.T) {
	generic, spmd := configuration{mode: modeGeneric}, configuration{mode: modeSPMD}
	for _, c := range []struct {
		name           string
		config         configuration
		request        request
		teams, threads uint64
	}{
		{"nothing is asked", generic, request{}, 440, 256},
		{"the main thread has its own warp", generic, request{teams: 3, threads: 10}, 3, 74},
		{"a team for each iteration", generic, request{tripCount: 100}, 100, 256},
		{"the kernel's limit", configuration{mode: modeSPMD, maxThreads: 128}, request{teams: 1, threads: 300}, 1, 128},
		{"the device's limit", spmd, request{teams: 70000, threads: 4000}, 65536, 512},
		{"a long loop", spmd, request{tripCount: 1 << 30}, 440, 256},
		{"a middling loop", spmd, request{tripCount: 440*64 + 1}, 221, 128},
		{"a short loop", spmd, request{tripCount: 100}, 4, 32},
		{"a short loop with a thread limit", spmd, request{tripCount: 100, threads: 64}, 2, 64},
		{"the environment's limits", spmd, request{tripCount: 1 << 30, maxTeams: 5, threadLimit: 100}, 5, 100},
		{"clauses override them", spmd, request{teams: 9, threads: 200, maxTeams: 5, threadLimit: 100}, 9, 200},
		{"no loop in the kernel", configuration{mode: modeNoLoop}, request{tripCount: 1 << 20}, 4096, 256},
	} {
		if teams, threads := c.request.llvmGeometry(&c.config, 512); teams != c.teams || threads != c.threads {
			t.Errorf("%s: %d teams of %d, want %d of %d", c.name, teams, threads, c.teams, c.threads)
		}
	}
}
