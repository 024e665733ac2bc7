package plugin

import (
	"github.com/zeoffload/zeoffload/internal/openmp"
	"github.com/zeoffload/zeoffload/internal/support/private"
)

// runtimeAPI is what zeoffload's C libraries need from this package beyond its public API.
// It is reached through private.API of a Plugin.
type runtimeAPI struct{}

// runtimeKey is embedded in Plugin.
type runtimeKey struct{ private.Key[runtimeAPI] }

// WithTargetRegions says that OpenMP's kernels will be launched as their openmp.Plan asks.
func (runtimeAPI) WithTargetRegions() Option { return func(p *Plugin) { p.launchesRegions = true } }

// Plans returns those, by kernel.
func (runtimeAPI) Plans(p *Program) map[string]openmp.Plan {
	return openmp.Plans(p.image.GlobalNames())
}
