package harness

// #include <dlfcn.h>
// static int has_loader(void) { return dlopen("libze_loader.so.1", RTLD_LAZY) != 0; }
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/zeoffload/zeoffload/internal/support/journal"
)

// findings is the sum of a run's journal.
type findings struct {
	launched    bool
	faults      int
	firstFault  journal.Event
	lastRefusal string
	noStart     *journal.Event
}

func (f *findings) add(e journal.Event) {
	switch e.Kind {
	case journal.Launch:
		f.launched = true
	case journal.NoStart:
		f.noStart = &e
	case journal.Refusal:
		f.lastRefusal, _, _ = strings.Cut(e.Text, "\n")
	case journal.Fault:
		if reason, _, _ := strings.Cut(e.Text, "\n"); strings.HasSuffix(reason, ": called exit(0)") {
			return // OpenMP's way to end a program that has succeeded
		}
		f.faults++
		if f.faults == 1 {
			f.firstFault = e
		}
	}
}

// judge returns an error if the run has failed on the device, whatever the program made of that.
// It repeats the first report in full, as the program may have dropped it.
func (e *execution) judge(folder journal.Folder, status syscall.WaitStatus) error {
	var f findings
	if err := folder.Events(f.add); err != nil {
		return err
	}
	switch {
	case f.faults == 1:
		return fmt.Errorf("%v had a fault:\n%s", f.firstFault.Origin, f.firstFault.Text)
	case f.faults > 1:
		return fmt.Errorf("there were %d faults; %v had the first:\n%s", f.faults, f.firstFault.Origin, f.firstFault.Text)
	case f.noStart != nil: // a test that finds no device may skip itself
		return fmt.Errorf("the driver did not start in %v:\n%s", f.noStart.Origin, f.noStart.Text)
	case status != 0 && f.lastRefusal != "": // SYCL gives only the result's number
		notice("the last call that the driver refused: " + f.lastRefusal)
	}
	if f.launched {
		return nil
	}
	unused := "no kernel ran on zeoffload"
	if C.has_loader() == 0 {
		unused += "\nSYCL and Level Zero programs need the loader, libze_loader.so.1, which is not installed or not on LD_LIBRARY_PATH"
	}
	if e.requireKernel {
		return errors.New(unused)
	}
	notice("warning: " + unused)
	return nil
}
