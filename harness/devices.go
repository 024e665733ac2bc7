package harness

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/support/settings"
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
	MemorySize    int         `json:"memory_size"`
	SubDevices    int         `json:"sub_devices"`
	Float64       bool        `json:"float64"`
	APIVersion    string      `json:"api_version"`
	SPIRVVersion  string      `json:"spirv_version"`
}

func (a *app) devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the devices, and say why if there is no GPU",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			r := &devicesReport{}
			return a.finish(r, a.withPlugin(func(p *plugin.Plugin) error {
				err := r.fill(p)
				a.logger().Debug("listed devices", zap.Int("count", len(r.Devices)))
				return err
			}))
		},
	}
}

func (r *devicesReport) fill(p *plugin.Plugin) error {
	all := p.Devices()
	if err := p.WhyNoGPU(); err != nil {
		r.NoGPU = err.Error()
		notice(r.NoGPU)
	}
	preferred, err := defaultIndex(p, all)
	for i, d := range all {
		r.Devices = append(r.Devices, deviceEntry{
			i, d.Type, d.Name, i == preferred, d.ComputeUnits, d.MaxAllocSize, d.MaxLocalSize, d.MaxGroupItems,
			d.MemorySize, d.SubDevices, d.Float64, d.APIVersion, d.SPIRVVersion,
		})
	}
	return err
}

// defaultIndex returns the number of the default device, or of its parent; or -1 with an error.
func defaultIndex(p *plugin.Plugin, all []device.Properties) (int, error) {
	if _, err := p.Visible(); err != nil {
		return -1, err
	}
	selector := settings.Current().Device
	number, _, _ := strings.Cut(selector, ".")
	if index, err := strconv.Atoi(number); err == nil {
		return index, nil
	}
	gpu := slices.IndexFunc(all, func(d device.Properties) bool { return d.Type == device.GPU })
	if gpu < 0 || plugin.Selector(selector) == plugin.CPU {
		return len(all) - 1, nil
	}
	return gpu, nil
}

func (r *devicesReport) text() string {
	var out strings.Builder
	for _, d := range r.Devices {
		fmt.Fprintf(&out, "%d  %s  %s, %d compute units", d.Index, d.Type, printable(d.Name), d.ComputeUnits)
		if d.SubDevices > 0 {
			fmt.Fprintf(&out, ", sub-devices %[1]d.0 to %[1]d.%[2]d", d.Index, d.SubDevices-1)
		}
		if d.Default {
			out.WriteString(" (default)")
		}
		out.WriteString("\n")
	}
	return out.String()
}
