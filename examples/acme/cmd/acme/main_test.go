package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// asCommand is the variable that makes this test binary run main.
const asCommand = "ACME_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func run(t *testing.T, args string) (string, error) {
	t.Helper()
	cmd := exec.Command(os.Args[0], strings.Fields(args)...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "ZEOFFLOAD_CACHE_DIR="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheSimulatorIsTheFirstDevice(t *testing.T) {
	out, err := run(t, "devices")
	if err != nil || !strings.Contains(out, "0  gpu  zeoffload Acme simulator") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestConstructorsAndDestructorsRunOnTheSimulator(t *testing.T) {
	out, err := run(t, "run ../../../../testdata/images/hello.spv --device 0 --kernel entry")
	if err != nil || !strings.HasPrefix(out, "1\n2\n3\n") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAKernelReachesTheLibraryAndItsCFunction(t *testing.T) {
	const survey = "run ../../kernels/survey.spv --device cpu --kernel survey "
	out, err := run(t, survey+"--groups 4 --arg i32[4]")
	if err != nil || out != "kernel arg0 = 17 18 19 20\nacme: launches: 1\n" {
		t.Errorf("with 4 channels: %v\n%s", err, out)
	}
	out, err = run(t, survey+"--groups 5 --arg i32[5]")
	if err == nil || !strings.Contains(out, `the import "acme_sensor" failed: there are only 4 channels`) {
		t.Errorf("with 5 channels: %v\n%s", err, out)
	}
}
