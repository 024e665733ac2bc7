package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

type devicesReport struct {
	Devices []deviceEntry `json:"devices"`
	NoGPU   string        `json:"no_gpu,omitempty"`
	outcome
}

type deviceEntry struct {
	Index         int         `json:"index"`
	Type          device.Type `json:"type"`
	Name          string      `json:"name"`
	Default       bool        `json:"default"`
	ComputeUnits  int         `json:"compute_units"`
	MaxAllocSize  int         `json:"max_alloc_size"`
	MaxLocalSize  int         `json:"max_local_size"`
	MaxGroupItems int         `json:"max_group_items"`
}

func (a *app) devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the devices, and say why if there is no GPU",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			r := &devicesReport{}
			return a.finish(r, a.withPlugin(func(p *plugin.Plugin) error {
				r.fill(p)
				a.logger().Debug("listed devices", zap.Int("count", len(r.Devices)))
				return nil
			}))
		},
	}
}

func (r *devicesReport) fill(p *plugin.Plugin) {
	all := p.Devices()
	preferred := slices.IndexFunc(all, func(d device.Properties) bool { return d.Type == device.GPU })
	if err := p.WhyNoGPU(); err != nil {
		r.NoGPU, preferred = err.Error(), len(all)-1
		notice(r.NoGPU)
	}
	for i, d := range all {
		r.Devices = append(r.Devices, deviceEntry{i, d.Type, d.Name, i == preferred, d.ComputeUnits, d.MaxAllocSize, d.MaxLocalSize, d.MaxGroupItems})
	}
}

func (r *devicesReport) text() string {
	var out strings.Builder
	for _, d := range r.Devices {
		fmt.Fprintf(&out, "%d  %s  %s, %d compute units", d.Index, d.Type, printable(d.Name), d.ComputeUnits)
		if d.Default {
			out.WriteString(" (default)")
		}
		out.WriteString("\n")
	}
	return out.String()
}
