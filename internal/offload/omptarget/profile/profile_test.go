package profile

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// start starts a profile with these values of the three variables.
func start(t *testing.T, table, file, granularity string) (*Profile, error) {
	t.Setenv(settings.Profile, table)
	t.Setenv(fileVariable, file)
	t.Setenv(granularityVariable, granularity)
	return FromEnvironment()
}

// record gives a profile two runs of a region, each of 5 ms, and an update of 12 ms.
func record(p *Profile) {
	now := time.Now()
	site := &Site{Name: "target", Position: `"a".c:7`, Function: "f<int>(int)"}
	for range 2 {
		region := &Event{Kind: Region, Site: site, Start: now, Duration: 5 * time.Millisecond}
		p.End(&Event{Kind: ToDevice, Parent: region, Bytes: 1000, Start: now, Duration: 250 * time.Microsecond})
		p.End(&Event{Kind: Kernel, Parent: region, Start: now, Duration: 3 * time.Millisecond})
		p.End(&Event{Kind: FromDevice, Parent: region, Bytes: 8, Start: now, Duration: time.Microsecond})
		p.End(region)
	}
	update := &Event{Kind: Update, Site: &Site{Name: "target update"}, Device: 1, Start: now, Duration: 12 * time.Millisecond}
	p.End(&Event{Kind: FromDevice, Parent: update, Device: 1, Bytes: 1 << 32, Start: now, Duration: 11 * time.Millisecond})
	p.End(update)
}

func TestTableSumsEachSiteAndPutsTheLongestFirst(t *testing.T) {
	p, err := start(t, "1", "", "")
	testenv.Check(t, err)
	record(p)
	var got strings.Builder
	testenv.Check(t, p.Finish(&got))
	record(p)
	testenv.Check(t, p.Finish(&got)) // prints nothing more
	want := fmt.Sprintf(`omptarget profile of process %d:
  device  calls  total ms  kernel ms  to ms  to bytes  from ms  from bytes  construct
       1      1    12.000      0.000  0.000         0   11.000  4294967296  target update
       0      2    10.000      6.000  0.500      2000    0.002          16  target at "a".c:7 in f<int>(int)
              3    22.000      6.000  0.500      2000   11.002  4294967312  total
Compile with -g to give each data directive a row of its own.
`, os.Getpid())
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// readSlices returns the name and the microseconds of each slice in a file.
func readSlices(t *testing.T, path string) (found []string) {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	var file struct {
		TraceEvents []struct {
			Name, Ph string
			Dur      float64
		}
	}
	testenv.Check(t, json.Unmarshal(data, &file))
	for _, e := range file.TraceEvents {
		if e.Ph == "X" {
			found = append(found, fmt.Sprint(e.Name, " ", e.Dur))
		}
	}
	return found
}

func TestEventsUnderTheGranularityCountOnlyInTheTotals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	testenv.Check(t, os.WriteFile(path, make([]byte, 1<<20), 0o666)) // an earlier run's longer file
	p, err := start(t, "", path, " 5000\r")
	testenv.Check(t, err)
	record(p)
	testenv.Check(t, p.Finish(io.Discard))
	want := []string{
		"Runtime: target exe 5000", "Runtime: target exe 5000", "DevToHost 11000", "Runtime: Data Copy 12000",
		"Total Runtime: Data Copy 12000", "Total DevToHost 11002", "Total Runtime: target exe 10000", "Total Kernel Target 6000", "Total HostToDev 500",
	}
	if diff := cmp.Diff(want, readSlices(t, path)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestASecondWriterGetsItsOwnFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a.json")
	first, err := start(t, "", path, "")
	testenv.Check(t, err)
	for range 100 { // enough to reach the file
		record(first)
	}
	second, err := FromEnvironment()
	testenv.Check(t, err)
	record(second)
	testenv.Check(t, second.Finish(io.Discard))
	testenv.Check(t, first.Finish(io.Discard))
	const slices, totals = 10, 5
	for name, want := range map[string]int{"a.json": 100*slices + totals, fmt.Sprintf("a.%d.json", os.Getpid()): slices + totals} {
		if got := len(readSlices(t, filepath.Join(folder, name))); got != want {
			t.Errorf("%s has %d slices, want %d", name, got, want)
		}
	}
}

func TestAFullDiskIsReportedAndTheTableStillPrints(t *testing.T) {
	p, err := start(t, "1", "/dev/full", "")
	testenv.Check(t, err)
	record(p)
	var table strings.Builder
	err = p.Finish(&table)
	if err == nil || !strings.Contains(err.Error(), "the timeline is incomplete: write /dev/full: no space") || !strings.Contains(table.String(), "22.000") {
		t.Errorf("got %v, and the table\n%s", err, &table)
	}
}

func TestABadGranularityLeavesTheFileAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	testenv.Check(t, os.WriteFile(path, []byte("earlier"), 0o666))
	_, err := start(t, "", path, "1ms")
	if err == nil || !strings.Contains(err.Error(), `LIBOMPTARGET_PROFILE_GRANULARITY is "1ms"`) {
		t.Errorf("got %v", err)
	}
	if data, err := os.ReadFile(path); string(data) != "earlier" {
		t.Errorf("the file holds %q (%v)", data, err)
	}
}

func TestThereIsNoProfileByDefault(t *testing.T) {
	if p, err := start(t, "", "", "1"); p != nil || err != nil {
		t.Errorf("got %v, %v", p, err)
	}
}
