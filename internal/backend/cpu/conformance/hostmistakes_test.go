package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// hostProgram has two queues, and the correct twins of table.cl to run on them.
type hostProgram struct {
	tableLaunch
	device        *plugin.Device
	first, second *device.Queue
}

// eachHostProgram returns a function that starts a program afresh. All share one build.
func eachHostProgram(t *testing.T) func(*testing.T) *hostProgram {
	d, program := checkedProgram(t, "checks/table.twins.llvm.O0.spv")
	return func(t *testing.T) *hostProgram {
		p := &hostProgram{tableLaunch: newTableLaunch(t, d, program), device: d}
		for _, q := range []**device.Queue{&p.first, &p.second} {
			queue, err := d.NewQueue()
			testenv.Check(t, err)
			*q = queue
			t.Cleanup(func() { testenv.Check(t, queue.Close()) })
		}
		return p
	}
}

func (p *hostProgram) wait() error {
	return errors.Join(p.first.Wait(context.Background()), p.second.Wait(context.Background()))
}

// shared returns a new shared buffer of that many words, and the host's view of it.
func (p *hostProgram) shared(words int) (device.Memory, []int32) {
	m, err := p.device.Alloc(device.SharedMemory, 4*words)
	testenv.Check(p.t, err)
	p.t.Cleanup(func() { testenv.Check(p.t, m.Free()) })
	view, err := device.View[int32](m)
	testenv.Check(p.t, err)
	return m, view
}

// copyIn is the twin that sets out[i] to in[i], for the first 16 words.
const copyIn = "read_before_start"

func TestChecksFindQueuesWithNoEventBetweenThem(t *testing.T) {
	type command func(*hostProgram, *device.Queue)
	launch := func(name string) command { return func(p *hostProgram, q *device.Queue) { p.enqueue(q, name) } }
	fillOut := func(p *hostProgram, q *device.Queue) { testenv.Check(p.t, q.Fill(p.out, []byte{1})) }
	writeIn := func(p *hostProgram, q *device.Queue) { testenv.Check(p.t, q.Write(p.in, make([]byte, 8))) }
	readOut := func(p *hostProgram, q *device.Queue) { testenv.Check(p.t, q.Read(make([]byte, 8), p.out)) }
	start := eachHostProgram(t)
	for name, c := range map[string]struct {
		first, second command
		want          []string // or nil, if there is no race
	}{
		"two kernels":            {launch("lost_update"), launch("by_zero"), []string{"a kernel", `"lost_update" at *table.cl:`, `"by_zero" at *table.cl:`}},
		"a kernel and a read":    {launch(copyIn), readOut, []string{`"read_before_start" at *table.cl:`}},
		"a write and a kernel":   {writeIn, launch(copyIn), []string{`"read_before_start" at *table.cl:`}},
		"a fill and a read":      {fillOut, readOut, []string{"a copy or a fill"}},
		"two reads":              {readOut, readOut, nil},
		"parts of one buffer":    {launch("write_past_end"), launch(copyIn), nil},
		"a copy of another part": {launch("write_past_end"), readOut, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t)
			c.first(p, p.first)
			c.second(p, p.second)
			err := p.wait()
			if c.want == nil {
				testenv.Check(t, err)
				return
			}
			expectError(t, err, append(c.want, "race between queues", "with no event or wait between them", "into the device buffer of 256 bytes")...)

			p = start(t)
			c.first(p, p.first)
			event, err := p.first.Record()
			testenv.Check(t, err)
			testenv.Check(t, p.second.WaitFor(event))
			c.second(p, p.second)
			testenv.Check(t, p.wait())
			c.first(p, p.first) // the host's wait orders them too
			testenv.Check(t, p.wait())
		})
	}
}

// peek reads a word, and returns it with the place of that read.
//
//go:noinline
func peek(words []int32, i int) (int32, string) {
	word := words[i]
	_, file, line, _ := runtime.Caller(0)
	return word, fmt.Sprintf("%s:%d", file, line-1)
}

func TestChecksFindAResultReadBeforeItsWait(t *testing.T) {
	const missingWait = "missing wait: the host used a result"
	wordsInPage := os.Getpagesize() / 4
	start := eachHostProgram(t)
	t.Run("a kernel's result in shared memory", func(t *testing.T) {
		p := start(t)
		out, view := p.shared(64)
		p.out = out
		p.enqueue(p.first, copyIn)
		_, place := peek(view, 5)
		expectError(t, p.wait(), missingWait, ", at "+place, `a kernel wrote it in "read_before_start" at *table.cl:`, "20 bytes into the shared buffer")

		p.enqueue(p.first, copyIn)
		view[40] = 1 // the kernel doesn't use this word
		testenv.Check(t, p.wait())
		if view[5] != 5 {
			t.Errorf("after the wait, word 5 is %d", view[5])
		}
		testenv.Check(t, p.wait())
	})
	t.Run("an input that is overwritten", func(t *testing.T) {
		p := start(t)
		in, view := p.shared(64)
		p.in = in
		p.enqueue(p.first, copyIn)
		peek(view, 3)
		testenv.Check(t, p.wait())

		p.enqueue(p.first, copyIn)
		view[3] = 1
		expectError(t, p.wait(), "missing wait: the host overwrote an input", "a kernel read it", "12 bytes into the shared buffer")
	})
	t.Run("a copy to ordinary memory", func(t *testing.T) {
		p := start(t)
		source, _ := p.shared(4 * wordsInPage)
		results := make([]int32, 4*wordsInPage)
		testenv.Check(t, p.first.Read(device.Bytes(results), source))
		_, place := peek(results, 2*wordsInPage)
		expectError(t, p.wait(), missingWait, ", at "+place, fmt.Sprintf("a copy of %d bytes", 4*len(results)))

		testenv.Check(t, p.first.Read(device.Bytes(results), source))
		testenv.Check(t, p.wait())
		peek(results, 2*wordsInPage)
		testenv.Check(t, p.wait())
	})
	t.Run("a system call on the other half of a buffer", func(t *testing.T) {
		p := start(t)
		buffer, view := p.shared(5 * wordsInPage)
		half := len(view) / 2
		testenv.Check(t, p.first.Write(buffer, make([]byte, 4*half)))
		file, err := os.Open("/dev/zero")
		testenv.Check(t, err)
		defer file.Close()
		n, err := file.Read(device.Bytes(view[half:]))
		if n != 4*half || err != nil {
			t.Errorf("read %d bytes of %d: %v", n, 4*half, err)
		}
		testenv.Check(t, p.wait())
	})
	t.Run("a small copy is held back", func(t *testing.T) {
		p := start(t)
		results := make([]int32, 8)
		testenv.Check(t, p.first.Read(device.Bytes(results), p.in))
		time.Sleep(5 * time.Millisecond) // a queue's worker would have made it by now
		early, _ := peek(results, 5)
		testenv.Check(t, p.wait())
		if early != 0 || results[5] != 5 {
			t.Errorf("word 5 is %d before the wait, and %d after it", early, results[5])
		}
	})
}
