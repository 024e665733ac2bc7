package simulator_test

import (
	"testing"

	"example.com/acme/simulator"
	"github.com/zeoffload/zeoffload/backendtest"
)

func TestConformance(t *testing.T) {
	t.Setenv("ZEOFFLOAD_CACHE_DIR", t.TempDir())
	backendtest.Run(t, new(simulator.Device))
}
