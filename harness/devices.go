package harness

import (
	"cmp"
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
	LeftOut []string      `json:"left_out,omitempty"`
	NoGPU   string        `json:"no_gpu,omitempty"`
	outcome
}

type deviceEntry struct {
	Index         int             `json:"index"`
	Selector      plugin.Selector `json:"selector"`
	Type          device.Type     `json:"type"`
	Name          string          `json:"name"`
	Default       bool            `json:"default"`
	ComputeUnits  int             `json:"compute_units"`
	MaxAllocSize  int             `json:"max_alloc_size"`
	MaxLocalSize  int             `json:"max_local_size"`
	MaxGroupItems int             `json:"max_group_items"`
	MemorySize    int             `json:"memory_size"`
	SubDevices    int             `json:"sub_devices"`
	Float64       bool            `json:"float64"`
	APIVersion    string          `json:"api_version"`
	SPIRVVersion  string          `json:"spirv_version"`
}

func (a *app) devicesCommand() *cobra.Command {
	var openCL bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the devices, and say why if there is no GPU",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			r := &devicesReport{}
			return a.finish(r, a.withPlugin(func(p *plugin.Plugin) error {
				err := r.fill(p, openCL)
				for _, reason := range r.LeftOut {
					notice("left out: " + reason)
				}
				// Otherwise the short notice would only repeat the first of those.
				if r.NoGPU != "" && (len(r.LeftOut) == 0 || a.verbose) {
					notice(noGPUNotice(r.NoGPU, a.verbose))
				}
				a.logger().Debug("listed devices", zap.Int("count", len(r.Devices)))
				return err
			}))
		},
	}
	cmd.Flags().BoolVar(&openCL, "opencl", false, "list the OpenCL devices too, or say why there is none")
	return cmd
}

// noGPUNotice shortens the plugin's "no GPU: CAUSE; REMEDY" to the cause, unless verbose is set.
func noGPUNotice(why string, verbose bool) string {
	cause, _, shortened := strings.Cut(why, "; ")
	if verbose || !shortened {
		return why
	}
	return cause[max(strings.LastIndex(cause, "no GPU: "), 0):] + " (-v says more)"
}

// fill lists the OpenCL devices if they are asked for, or if ZEOFFLOAD_DEVICE names one.
func (r *devicesReport) fill(p *plugin.Plugin, openCL bool) error {
	all := p.Devices()
	for _, reason := range p.LeftOut() {
		r.LeftOut = append(r.LeftOut, reason.Error())
	}
	if err := p.WhyNoGPU(); err != nil {
		r.NoGPU = err.Error()
	}
	var preferred plugin.Selector
	_, err := p.Visible() // which fails if ZEOFFLOAD_DEVICE names no device
	if err == nil {
		preferred = defaultSelector(all)
	}
	for i, properties := range all {
		r.add(i, plugin.Choice{Selector: plugin.Index(i), Properties: properties}, preferred)
	}
	_, prefersOpenCL := settings.OpenCLIndex(settings.Current().Device)
	if !openCL && !prefersOpenCL {
		return err
	}
	choices, openCLErr := p.OpenCLDevices()
	for i, choice := range choices {
		r.add(i, choice, preferred)
	}
	return cmp.Or(err, openCLErr)
}

func (r *devicesReport) add(index int, choice plugin.Choice, preferred plugin.Selector) {
	d := &choice.Properties
	r.Devices = append(r.Devices, deviceEntry{
		Index:         index,
		Selector:      choice.Selector,
		Type:          d.Type,
		Name:          d.Name,
		Default:       choice.Selector == preferred,
		ComputeUnits:  d.ComputeUnits,
		MaxAllocSize:  d.MaxAllocSize,
		MaxLocalSize:  d.MaxLocalSize,
		MaxGroupItems: d.MaxGroupItems,
		MemorySize:    d.MemorySize,
		SubDevices:    d.SubDevices,
		Float64:       d.Float64,
		APIVersion:    d.APIVersion,
		SPIRVVersion:  d.SPIRVVersion,
	})
}

// defaultSelector returns the listed selector of the default device or, for a sub-device, of its parent.
func defaultSelector(all []device.Properties) plugin.Selector {
	values := settings.Current()
	embedded := plugin.Index(len(all) - 1)
	if values.Check || plugin.Selector(values.Device) == plugin.CPU {
		return embedded
	}
	if index, isOpenCL := settings.OpenCLIndex(values.Device); isOpenCL {
		return plugin.Selector(fmt.Sprintf("%s:%d", plugin.OpenCL, index))
	}
	number, _, _ := strings.Cut(values.Device, ".")
	if index, err := strconv.Atoi(number); err == nil {
		return plugin.Index(index)
	}
	if gpu := slices.IndexFunc(all, func(d device.Properties) bool { return d.Type == device.GPU }); gpu >= 0 {
		return plugin.Index(gpu)
	}
	return embedded
}

func (r *devicesReport) text() string {
	var out strings.Builder
	for _, d := range r.Devices {
		fmt.Fprintf(&out, "%s  %s  %s, %d compute units", d.Selector, d.Type, printable(d.Name), d.ComputeUnits)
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
