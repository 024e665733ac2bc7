package harness

import (
	"cmp"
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

// group is all the runs of one case: each of its jobs, on each device.
type group struct {
	*testcase.Case // nil if the file is unreadable
	runs           []*caseRun
	done           chan struct{}
}

// caseRun is one job of a case on one device.
type caseRun struct {
	testEntry
	job   job.Job
	peer  *caseRun // the same job on the first device, if there are several
	child child
	ran   bool // the child has given a result to judge
}

// plan returns a group for each file, with the runs that the filter selects, and the total number of runs.
func (r *testRequest) plan(files []string) (groups []*group, total int) {
	for _, file := range files {
		name := filepath.Clean(strings.TrimSuffix(file, filepath.Ext(file)))
		c, err := testcase.Read(file)
		g := &group{Case: c, done: make(chan struct{})}
		if err == nil {
			r.addRuns(g, name, file)
		} else if r.filter.MatchString(name) {
			entry := testEntry{Name: name, File: file, Status: failed, Problems: []string{err.Error()}}
			g.runs = []*caseRun{{testEntry: entry}}
		}
		groups = append(groups, g)
		total += len(g.runs)
	}
	return groups, total
}

// addRuns adds a case's runs to its group. A run's name is the case's, followed by
// "/image" if there are several jobs, and by "/device" if there are several devices.
func (r *testRequest) addRuns(g *group, caseName, file string) {
	devices := r.devices
	if len(devices) == 0 {
		devices = []string{""}
	}
	taken := map[string]int{}
	// extend adds a part to a name if it is one of several, and numbers the repeats.
	extend := func(name, part string, parts int) string {
		if parts == 1 {
			return name
		}
		name += "/" + part
		taken[name]++
		if taken[name] > 1 {
			return fmt.Sprint(name, "#", taken[name])
		}
		return name
	}
	jobs := g.Jobs()
	for _, j := range jobs {
		name := extend(caseName, filepath.Base(j.Images[len(j.Images)-1].Path), len(jobs))
		if !r.filter.MatchString(name) {
			continue
		}
		j.Check = j.Check || r.check
		j.Strict = j.Strict || r.strict
		j.SubgroupSize = cmp.Or(j.SubgroupSize, r.subgroupSize)
		j.Cover = r.cover
		first := len(g.runs)
		for _, device := range devices {
			j.Device = device
			entry := testEntry{Name: extend(name, device, len(devices)), File: file, Status: skipped, Problems: []string{}}
			run := &caseRun{testEntry: entry, job: j}
			g.runs = append(g.runs, run)
			if len(devices) > 1 {
				run.peer = g.runs[first]
			}
		}
	}
}

// dispatch starts the runs in order, a limited number at a time. When all of a group's
// runs have ended, it judges them and closes the group's done channel.
func (r *testRequest) dispatch(ctx context.Context, groups []*group, args []string, bar *progress) {
	slots := make(chan struct{}, r.parallel)
	for _, g := range groups {
		var running sync.WaitGroup
		for _, run := range g.runs {
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				end := bar.start(run.Name)
				defer end()
				if g.Case != nil && ctx.Err() == nil {
					r.execute(ctx, run, g.Case, args)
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

// execute compiles a run's source files, and runs its job in a child process.
func (r *testRequest) execute(ctx context.Context, run *caseRun, of *testcase.Case, args []string) {
	start := time.Now()
	c := &run.child
	c.track.Name = run.Name
	warnings, err := r.sources.compile(ctx, &run.job, of.Folder(), of.CompileFlags)
	for _, text := range warnings {
		c.log += text + "\n"
	}
	if err == nil {
		err = c.run(ctx, args, run.job, r.limit(of))
	}
	run.Seconds = time.Since(start).Seconds()
	run.Device = c.device
	run.Output = c.Output
	run.Log = c.log
	run.ran = err == nil
	if err != nil {
		run.fail(err.Error())
	}
}

// judge sets the status of each run, from the case's expectations and from the same job on the first device.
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
		run.child.Values = nil // they may be large, and are no longer needed
	}
}

func (g *group) compare(run, with *caseRun) {
	for _, problem := range g.Compare(&run.child.Result, &with.child.Result) {
		run.fail(fmt.Sprintf("against %s: %s", with.Name, problem))
	}
}

// update records the first run's results in the case's file, if all runs agree.
func (g *group) update() {
	first := g.runs[0]
	for _, run := range g.runs[1:] {
		g.compare(run, first)
		if len(run.Problems) > 0 || (run.child.Error == "") != (first.child.Error == "") {
			run.fail("not updated, as its runs disagree")
			return
		}
	}
	switch updated, err := g.Update(&first.child.Result); {
	case err != nil:
		first.fail("not updated: " + err.Error())
	case updated != nil:
		g.Case = updated
		first.Updated = true
	}
}
