package core

// In strict mode a kernel's output is held back, as on Intel's driver. It is printed by a wait for the
// launch's own event, or for its list, queue or fence. Failing that, it is printed when the kernel is destroyed.

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// output is what one launch has printed. It implements backend.Output.
type output struct {
	engine *engine
	kernel *Kernel
	signal *signal
	text   []byte // heldOutput's lock guards it
	lost   atomic.Bool
}

// heldOutput lists the outputs that have text, oldest first.
var heldOutput struct {
	sync.Mutex
	all      []*output
	nonEmpty atomic.Bool // so that most waits needn't take the lock
}

func (o *output) Hold(text []byte) {
	const bufferSize = 4 << 20 // a GPU would drop text beyond this; we print it early
	if o.kernel.quirks.lacksPrintfBuffer {
		o.lost.Store(true)
		return
	}
	heldOutput.Lock()
	if len(o.text) == 0 && len(text) > 0 {
		heldOutput.all = append(heldOutput.all, o)
		heldOutput.nonEmpty.Store(true)
	}
	o.text = append(o.text, text...)
	full := len(o.text) >= bufferSize
	heldOutput.Unlock()
	if full {
		o.Flush()
	}
}

func (o *output) Flush() { o.engine.printOutput() }

func printOutput(match func(*output) bool) {
	if !heldOutput.nonEmpty.Load() {
		return
	}
	heldOutput.Lock()
	defer heldOutput.Unlock()
	for _, o := range heldOutput.all {
		if match(o) {
			_, _ = os.Stdout.Write(o.text) // as on a GPU, nobody learns of a failure
			o.text = nil
		}
	}
	heldOutput.all = slices.DeleteFunc(heldOutput.all, func(o *output) bool { return o.text == nil })
	heldOutput.nonEmpty.Store(len(heldOutput.all) > 0)
}

func (e *engine) printOutput() { printOutput(func(o *output) bool { return o.engine == e }) }
func (k *Kernel) printOutput() { printOutput(func(o *output) bool { return o.kernel == k }) }
func (s *signal) printOutput() { printOutput(func(o *output) bool { return o.signal == s }) }

// launchHoldingOutput runs a launch in strict mode.
func (c *command) launchHoldingOutput() error {
	o := &output{engine: c.engine, kernel: c.kernel, signal: c.signal}
	c.launch.Output = o
	err := c.engine.backend.Launch(&c.launch)
	c.launch.Output = nil
	if err == nil && o.lost.Load() {
		return errors.New("it has no buffer for its output, as it reaches printf only through a pointer")
	}
	return err
}
