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
	launched                     bool
	faults                       int
	firstFaults                  []journal.Event
	lastRefusal                  string
	noStart, noCompiler, unbuilt *journal.Event
}

func (f *findings) add(e journal.Event) {
	switch e.Kind {
	case journal.Launch:
		f.launched = true
	case journal.NoStart:
		f.noStart = &e
	case journal.NoCompiler:
		f.noCompiler = &e
	case journal.Unbuilt:
		f.unbuilt = &e
	case journal.Refusal:
		f.lastRefusal = firstLine(e.Text)
	case journal.Fault:
		if strings.HasSuffix(firstLine(e.Text), ": called exit(0)") {
			return // OpenMP's way to end a program that has succeeded
		}
		f.faults++
		if f.faults <= mostListed {
			f.firstFaults = append(f.firstFaults, e)
		}
	}
}

const mostListed = 20 // faults

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// faultsError repeats the first report in full and a line of each of the next few, as the program may have dropped them.
func (f *findings) faultsError() error {
	first := f.firstFaults[0]
	if f.faults == 1 {
		return fmt.Errorf("%v had a fault:\n%s", first.Origin, first.Text)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "there were %d faults; %v had the first:\n%s", f.faults, first.Origin, first.Text)
	for _, e := range f.firstFaults[1:] {
		fmt.Fprintf(&text, "\nthen %v: %s", e.Origin, firstLine(e.Text))
	}
	return errors.New(text.String())
}

// judge returns an error if the run has failed on the device, whatever the program made of that.
func (e *execution) judge(folder journal.Folder, status syscall.WaitStatus) error {
	var f findings
	if err := folder.Events(f.add); err != nil {
		return err
	}
	if f.unbuilt != nil { // no failure, as a program may try one module and then another
		notice(fmt.Sprintf("warning: a module did not build in %v:\n%s", f.unbuilt.Origin, f.unbuilt.Text))
	}
	switch {
	case f.faults > 0:
		return f.faultsError()
	case f.noCompiler != nil:
		return fmt.Errorf("%v could not build its kernels:\n%s", f.noCompiler.Origin, f.noCompiler.Text)
	case f.noStart != nil: // a test that finds no device may skip itself
		return fmt.Errorf("the driver did not start in %v:\n%s", f.noStart.Origin, f.noStart.Text)
	case e.strict && status.Signaled() && status.Signal() == syscall.SIGSEGV:
		notice("the program had a segmentation fault; in strict mode, that is what the host gets if it touches device memory")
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
