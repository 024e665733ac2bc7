package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/zeoffload/zeoffload/internal/cli/coverage"
	"github.com/zeoffload/zeoffload/internal/cli/testcase"
	"github.com/zeoffload/zeoffload/internal/cli/timeline"
)

// testRequest is what `test` is asked to do.
type testRequest struct {
	devices       []string
	filter        *regexp.Regexp
	parallel      int
	timeout       time.Duration
	update, check bool
	strict, cover bool
	junit, trace  string
	lcov          string
	subgroupSize  int
	sources       sources
}

func (a *app) testCommand() *cobra.Command {
	r := &testRequest{filter: regexp.MustCompile(""), parallel: runtime.GOMAXPROCS(0), timeout: time.Minute}
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run test cases, kept as TOML files",
		Long:  "Run the given case files, and the .toml files under the given folders, each in a process of its own.",
		Example: `  zeoffload test cases
  zeoffload test cases --run 'sum|scan' --device gpu --device cpu --junit report.xml`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			switch {
			case len(paths) == 0:
				return errors.New("expected a case file or a folder")
			case os.Getenv(childVariable) != "": // this is a child already, and would start children without end
				return failure{errors.New("this program calls harness.Main with other arguments than its own, so it can't run test cases")}
			}
			r.cover = r.cover || cmd.Flags().Changed("lcov")
			ctx, stop := interruptible()
			defer stop()
			report := &testReport{Tests: []*testEntry{}}
			return a.finish(report, a.test(ctx, r, paths, report))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	deviceFlag(cmd, "; repeat it to compare devices", func(name string) { r.devices = append(r.devices, name) })
	flags.Func("run", "run only the cases whose names match the `REGEXP`", func(text string) (err error) {
		r.filter, err = regexp.Compile(text)
		return err
	})
	flags.Func("parallel", "run `N` cases at a time (default: one for each core)", func(text string) (err error) {
		r.parallel, err = strconv.Atoi(text)
		if err != nil || r.parallel < 1 {
			return errors.New("expected a number from 1")
		}
		return nil
	})
	timeoutFlag(cmd, "the `DURATION` that device code may run in a case that sets none; builds don't count (default 1m)", &r.timeout)
	flags.BoolVar(&r.update, "update", false, "record the results as what is expected")
	flags.StringVar(&r.junit, "junit", "", "write a JUnit XML report to `FILE`")
	checkFlag(cmd, &r.check)
	strictFlag(cmd, &r.strict)
	subgroupSizeFlag(cmd, &r.subgroupSize)
	flags.BoolVar(&r.cover, "cover", false, "print the share of each kernel's lines that ran, and write an LCOV file")
	flags.StringVar(&r.lcov, "lcov", "lcov.info", "the LCOV `FILE`; it implies --cover")
	traceFlag(cmd, &r.trace)
	return cmd
}

// test is the body of the test command.
func (a *app) test(ctx context.Context, r *testRequest, paths []string, report *testReport) error {
	files, err := testcase.Find(paths)
	if err != nil {
		return err
	}
	groups, total := r.plan(files)
	switch {
	case len(files) == 0:
		return errors.New("no test cases: found no .toml file")
	case total == 0:
		return fmt.Errorf("no test case matches --run %q", r.filter)
	}
	junit, err := createOutput(r.junit)
	if err != nil {
		return err
	}
	trace, err := createOutput(r.trace)
	if err != nil {
		return errors.Join(err, junit.write(nil, nil))
	}
	var lcov output
	if r.cover {
		lcov, err = createOutput(r.lcov)
	}
	if err != nil {
		return errors.Join(err, junit.write(nil, nil), trace.write(nil, nil))
	}

	profile := coverage.NewProfile()
	bar := newProgress(total)
	go r.dispatch(ctx, groups, a.childArgs(), bar)
	var tracks []*timeline.Track
	for _, g := range groups { // report them in order, whichever ends first
		<-g.done
		for _, run := range g.runs {
			report.add(&run.testEntry)
			tracks = append(tracks, &run.child.track)
			if run.child.profile != nil {
				profile.Merge(run.child.profile)
			}
			if !a.json {
				err = errors.Join(err, bar.print(a.out, run.text(a.verbose)))
			}
		}
	}
	bar.close()
	if r.trace == "" {
		tracks = nil
	}
	junitErr := junit.write(report.junit())
	traceErr := trace.write(timeline.Encode(tracks...))
	err = errors.Join(err, junitErr, traceErr)
	if r.cover {
		report.Coverage = reportCoverage(profile)
		err = errors.Join(err, lcov.write(profile.LCOV(), nil))
		if len(profile.All) == 0 && report.Failed == 0 {
			err = errors.Join(err, errors.New("no coverage was measured, as no image has source lines; compile with -g"))
		}
	}
	switch {
	case ctx.Err() != nil:
		return errors.Join(errors.New("interrupted"), err)
	case report.Failed > 0:
		return errors.Join(fmt.Errorf("%d of %d failed", report.Failed, total), err)
	}
	return err
}
