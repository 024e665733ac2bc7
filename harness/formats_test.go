package harness_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// wellFormed is the script command "well-formed FILE...". It checks that JSON and XML files parse.
func wellFormed(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		decode := json.Unmarshal
		if strings.HasSuffix(name, ".xml") {
			decode = xml.Unmarshal
		}
		ts.Check(decode([]byte(ts.ReadFile(name)), new(struct{})))
	}
}

// traceSlices is the script command "slices FILE". It lists a timeline's slices, and
// fails if two of one thread overlap, as a viewer would drop one.
func traceSlices(ts *testscript.TestScript, _ bool, args []string) {
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			TS, Dur  float64
			PID, TID int
			Args     struct{ Name string }
		}
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &trace))
	names := map[[2]int]string{}
	free := map[[2]int]float64{} // when each thread's last slice ends
	for _, e := range trace.TraceEvents {
		switch thread := [2]int{e.PID, e.TID}; {
		case e.Ph == "M":
			names[thread] = e.Args.Name
		case e.Ph != "X" || e.Dur < 0 || e.TS < free[thread]:
			ts.Fatalf("a viewer would drop %+v", e)
		default:
			free[thread] = e.TS + e.Dur
			_, err := fmt.Fprintf(ts.Stdout(), "%s, %s: %s\n", names[[2]int{e.PID}], names[thread], e.Name)
			ts.Check(err)
		}
	}
}
