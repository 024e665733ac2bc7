package harness

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// progress is a status line on the terminal that shows how far the tests have got.
// If standard error is not a terminal, it shows nothing.
type progress struct {
	mu          sync.Mutex
	width       int // 0 if hidden
	done, total int
	running     []string
}

const eraseLine = "\r\x1b[K"

func newProgress(total int) *progress {
	p := &progress{total: total}
	if size, err := unix.IoctlGetWinsize(unix.Stderr, unix.TIOCGWINSZ); err == nil && os.Getenv("TERM") != "dumb" {
		p.width = cmp.Or(int(size.Col), 80)
	}
	return p
}

// change erases the status line, calls work, and draws the line again.
func (p *progress) change(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width > 0 {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	work()
	if p.width > 0 {
		line := fmt.Sprintf("[%d/%d] %s", p.done, p.total, printable(strings.Join(p.running, " ")))
		fmt.Fprintf(os.Stderr, "%.*s", p.width-1, line)
	}
}

// start shows a run until the returned function is called.
func (p *progress) start(name string) (end func()) {
	p.change(func() { p.running = append(p.running, name) })
	return func() {
		p.change(func() {
			i := slices.Index(p.running, name)
			p.running = slices.Delete(p.running, i, i+1)
			p.done++
		})
	}
}

func (p *progress) print(out *os.File, text string) (err error) {
	p.change(func() { _, err = out.WriteString(text) })
	return err
}

func (p *progress) close() { p.change(func() { p.width = 0 }) }
