package timeline

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/journal"
)

// journalEvent is an event whose details come encoded.
type journalEvent struct {
	event
	Args json.RawMessage `json:"args"`
}

// journalWriter turns slices into events as they are read, so a long run takes no more memory than a short one.
type journalWriter struct {
	out       *bufio.Writer // keeps its first error, for Flush
	separator string
	origin    time.Time
	lastID    int // a viewer needs process and thread ids to be all distinct
	processes map[journal.Origin]*journalProcess
}

type journalProcess struct {
	id      int
	queues  int
	threads map[journalThread]int // the id of each
}

// journalThread is a thread of the host, or a queue.
type journalThread struct {
	host  int
	queue uintptr
}

// WriteJournal writes the file for the processes that zeoffload exec has run. Its time zero is origin.
func WriteJournal(to io.Writer, from journal.Folder, origin time.Time) error {
	w := &journalWriter{out: bufio.NewWriter(to), origin: origin, processes: map[journal.Origin]*journalProcess{}}
	_, _ = w.out.WriteString(`{"traceEvents":[`)
	err := from.Slices(w.add)
	_, _ = w.out.WriteString("]}\n")
	return errors.Join(err, w.out.Flush())
}

func (w *journalWriter) add(s journal.Slice) {
	p := w.process(s.Origin)
	e := event{Name: s.Name, Category: s.Category, Phase: "X", Process: p.id, Thread: w.thread(p, journalThread{s.Thread, s.Queue})}
	e.Start = microseconds(s.Start.Sub(w.origin))
	e.Duration = microseconds(s.Duration)
	write(w, journalEvent{e, s.Details})
}

func (w *journalWriter) process(origin journal.Origin) *journalProcess {
	if w.processes[origin] == nil {
		w.lastID++
		w.processes[origin] = &journalProcess{id: w.lastID, threads: map[journalThread]int{}}
		write(w, event{Name: "process_name", Phase: "M", Process: w.lastID, Args: details{Name: origin.String()}})
	}
	return w.processes[origin]
}

func (w *journalWriter) thread(p *journalProcess, t journalThread) int {
	if p.threads[t] == 0 {
		name := fmt.Sprint("host thread ", t.host)
		if t.queue != 0 {
			p.queues++
			name = fmt.Sprint("queue ", p.queues)
		}
		w.lastID++
		p.threads[t] = w.lastID
		write(w, event{Name: "thread_name", Phase: "M", Process: p.id, Thread: w.lastID, Args: details{Name: name}})
	}
	return p.threads[t]
}

func write[E event | journalEvent](w *journalWriter, e E) {
	_, _ = w.out.WriteString(w.separator)
	w.separator = ","
	_ = json.NewEncoder(w.out).Encode(e)
}
