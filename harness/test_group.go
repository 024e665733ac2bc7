package harness

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/testcase"
)

// group is the runs of one case: for each of its jobs, one on each device.
type group struct {
	*testcase.Case // nil if the file is unreadable
	runs           []*caseRun
	done           chan struct{}
}

type caseRun struct {
	testEntry
	job   job.Job
	peer  *caseRun // the same job on the first device, if there are several
	child child
	ran   bool // so that there is a result to judge
}

// plan returns the groups that the filter leaves, and the number of their runs.
func (r *testRequest) plan(files []string) (groups []*group, total int) {
	for _, file := range files {
		name := filepath.Clean(strings.TrimSuffix(file, filepath.Ext(file)))
		c, err := testcase.Read(file)
		g := &group{Case: c, done: make(chan struct{})}
		if err == nil {
			r.addRuns(g, name, file)
		} else if r.filter.MatchString(name) {
			g.runs = []*caseRun{{testEntry: testEntry{Name: name, File: file, Status: failed, Problems: []string{err.Error()}}}}
		}
		groups, total = append(groups, g), total+len(g.runs)
	}
	return groups, total
}

func (r *testRequest) addRuns(g *group, caseName, file string) {
	devices, taken := r.devices, map[string]int{}
	if len(devices) == 0 {
		devices = []string{""}
	}
	extend := func(name, part string, parts int) string {
		if parts == 1 {
			return name
		}
		name += "/" + part
		if taken[name]++; taken[name] > 1 {
			return fmt.Sprint(name, "#", taken[name])
		}
		return name
	}
	jobs := g.Jobs()
	for _, j := range jobs {
		name, first := extend(caseName, filepath.Base(j.Images[len(j.Images)-1].Path), len(jobs)), len(g.runs)
		if !r.filter.MatchString(name) {
			continue
		}
		j.Check = j.Check || r.check
		for _, j.Device = range devices {
			run := &caseRun{testEntry: testEntry{Name: extend(name, j.Device, len(devices)), File: file, Status: skipped, Problems: []string{}}, job: j}
			if g.runs = append(g.runs, run); len(devices) > 1 {
				run.peer = g.runs[first]
			}
		}
	}
}

// dispatch starts the runs in order, and sees that each group gets done.
func (r *testRequest) dispatch(ctx context.Context, groups []*group, args []string, bar *progress) {
	slots := make(chan struct{}, r.parallel)
	for _, g := range groups {
		var running sync.WaitGroup
		for _, run := range g.runs {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				defer bar.start(run.Name)()
				if g.Case != nil && ctx.Err() == nil {
					run.execute(ctx, args, r.limit(g.Case))
				}
			})
		}
		go func() {
			defer close(g.done)
			running.Wait()
			g.judge(r.update)
		}()
	}
}

func (r *testRequest) limit(c *testcase.Case) time.Duration {
	if c.Timeout != nil {
		return *c.Timeout
	}
	return r.timeout
}

func (run *caseRun) execute(ctx context.Context, args []string, limit time.Duration) {
	start, c := time.Now(), &run.child
	c.track.Name = run.Name
	err := c.run(ctx, args, run.job, limit)
	run.Seconds, run.Device, run.Output, run.Log = time.Since(start).Seconds(), c.device, c.Output, c.log
	if run.ran = err == nil; err != nil {
		run.fail(err.Error())
	}
}

func (g *group) judge(update bool) {
	if update && len(g.runs) > 0 && !slices.ContainsFunc(g.runs, func(run *caseRun) bool { return !run.ran }) {
		g.update()
	}
	for _, run := range g.runs {
		if !run.ran {
			continue
		}
		run.fail(g.Judge(&run.child.Result, run.peer != nil)...)
		if run.peer != nil && run.peer != run && run.peer.ran && len(run.Problems) == 0 {
			g.compare(run, run.peer)
		}
		if len(run.Problems) == 0 {
			run.Status = passed
		}
	}
	for _, run := range g.runs {
		run.child.Values = nil // which may be large
	}
}

func (g *group) compare(run, with *caseRun) {
	for _, problem := range g.Compare(&run.child.Result, &with.child.Result) {
		run.fail(fmt.Sprintf("against %s: %s", with.Name, problem))
	}
}

// update records the first run, if all agree.
func (g *group) update() {
	first := g.runs[0]
	for _, run := range g.runs[1:] {
		if g.compare(run, first); len(run.Problems) > 0 || (run.child.Error == "") != (first.child.Error == "") {
			run.fail("not updated, as its runs disagree")
			return
		}
	}
	switch updated, err := g.Update(&first.child.Result); {
	case err != nil:
		first.fail("not updated: " + err.Error())
	case updated != nil:
		g.Case, first.Updated = updated, true
	}
}
