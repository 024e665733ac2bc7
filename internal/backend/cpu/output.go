package cpu

// In strict mode a kernel's output is held back, as on Intel's driver. It is printed by a wait for
// the launch's own event, or for its list, queue or fence, and else when the kernel is destroyed.

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// output is what one launch has printed.
type output struct {
	engine *engine
	kernel *kernel
	signal *event
	text   []byte // heldOutput's lock guards it
	lost   atomic.Bool
}

// heldOutput lists those that have text, oldest first.
var heldOutput struct {
	sync.Mutex
	all []*output
	any atomic.Bool
}

// Hold implements exec.Output.
func (o *output) Hold(text []byte) {
	const bufferSize = 4 << 20 // beyond which a GPU would drop it
	if o.kernel.quirks.unbuffered {
		o.lost.Store(true)
		return
	}
	heldOutput.Lock()
	if len(o.text) == 0 && len(text) > 0 {
		heldOutput.all = append(heldOutput.all, o)
		heldOutput.any.Store(true)
	}
	o.text = append(o.text, text...)
	full := len(o.text) >= bufferSize
	heldOutput.Unlock()
	if full {
		o.Flush()
	}
}

// Flush implements exec.Output.
func (o *output) Flush() { o.engine.printOutput() }

func printOutput(match func(*output) bool) {
	if !heldOutput.any.Load() {
		return
	}
	heldOutput.Lock()
	defer heldOutput.Unlock()
	heldOutput.all = slices.DeleteFunc(heldOutput.all, func(o *output) bool {
		if !match(o) {
			return false
		}
		_, _ = os.Stdout.Write(o.text) // as on a GPU, nobody learns of a failure
		o.text = nil
		return true
	})
	heldOutput.any.Store(len(heldOutput.all) > 0)
}

func (e *engine) printOutput() { printOutput(func(o *output) bool { return o.engine == e }) }
func (k *kernel) printOutput() { printOutput(func(o *output) bool { return o.kernel == k }) }

func (e *event) printOutput() {
	printOutput(func(o *output) bool { return o.signal == e || o.engine == e.fenced })
}

// runHoldingOutput runs a launch in strict mode.
func (c *command) runHoldingOutput() error {
	o := &output{engine: c.engine, kernel: c.kernel, signal: c.signal}
	err := c.launch.RunWithOutput(o)
	if err == nil && o.lost.Load() {
		return errors.New("it has no buffer for its output, as it reaches printf only through a pointer")
	}
	return err
}
