package device_test

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/plugin"
)

func TestTheSuiteOnEachOpenCLRuntime(t *testing.T) {
	usesOwnDriver(t)
	t.Parallel()
	for _, runtime := range clpeer.Runtimes {
		t.Run(runtime, func(t *testing.T) { runSuite(t, plugin.OpenCL, clpeer.Environment(t, runtime)...) })
	}
}
