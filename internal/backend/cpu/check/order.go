package check

import (
	"fmt"
	"os"
)

// use is what the constructors so far have done with a variable.
type use struct {
	early   *Event // the first read, while nothing has written it
	reader  string // the last constructor to read it
	settled bool   // there is nothing more to warn of
}

// noteOrder warns when a constructor overwrites, without reading it first, what
// an earlier one read. One that reads first is updating a value, not initialising it.
func (w *Worker) noteOrder(e Event, o *Object) {
	u := w.uses[o.Start]
	if u == nil {
		u = &use{}
		w.uses[o.Start] = u
	}
	switch {
	case u.settled:
	case !w.Sites[e.Site].Writes:
		u.reader = e.Constructor
		if u.early == nil {
			u.early = &e
		}
	case u.early == nil, u.reader == e.Constructor:
		u.settled = true
	case e.Address < u.early.Address+u.early.Size && u.early.Address < e.Address+e.Size:
		u.settled = true
		fmt.Fprintf(os.Stderr, "zeoffload: warning: constructor %s reads %v before constructor %s initialises it\n  the read is %s\n  the write is %s\n",
			u.early.Constructor, o, e.Constructor, w.place(u.early.Site), w.place(e.Site))
	}
}
