package opencl

import (
	"maps"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// described is a device that only answers queries.
type described struct {
	il      string
	numbers map[cl.Property]uint64
}

func (d described) Text(p cl.Property) string {
	if p == cl.ILVersion {
		return d.il
	}
	return ""
}
func (d described) Number(p cl.Property) uint64 { return d.numbers[p] }
func (d described) HasExtension(string) bool    { return false }
func (d described) HasUSM() bool                { return d.numbers[cl.HostMemCapabilitiesINTEL] != 0 }

func TestADeviceIsUsedInTheBestWayOrLeftOutWithTheReason(t *testing.T) {
	type numbers = map[cl.Property]uint64
	const il = "SPIR-V_1.0 SPIR-V_1.2"
	for name, c := range map[string]struct {
		il      string
		numbers numbers
		want    sharing
		reason  string
	}{
		"system SVM":         {il, numbers{cl.SVMCapabilities: 15, cl.HostMemCapabilitiesINTEL: 1, cl.DeviceMemCapabilitiesINTEL: 1}, sharing{cl.SVM{Atomics: true, System: true}, true, true}, ""},
		"USM before buffers": {il, numbers{cl.SVMCapabilities: 3, cl.HostMemCapabilitiesINTEL: 1, cl.DeviceMemCapabilitiesINTEL: 3}, sharing{pointers: cl.USM{}}, ""},
		"SVM buffers":        {il, numbers{cl.SVMCapabilities: 3}, sharing{pointers: cl.SVM{}}, ""},
		"coarse SVM":         {il, numbers{cl.SVMCapabilities: 1}, sharing{}, "only coarse-grained"},
		"no SVM":             {il, nil, sharing{}, "shares no pointers"},
		"no SPIR-V":          {"", numbers{cl.SVMCapabilities: 15}, sharing{}, "takes no SPIR-V"},
		"32 bits":            {il, numbers{cl.SVMCapabilities: 15, cl.AddressBits: 32}, sharing{}, "64 bits"},
		"no compiler":        {il, numbers{cl.SVMCapabilities: 15, cl.CompilerAvailable: 0}, sharing{}, "not available"},
	} {
		d := described{c.il, numbers{cl.Available: 1, cl.CompilerAvailable: 1, cl.AddressBits: 64, cl.EndianLittle: 1}}
		maps.Copy(d.numbers, c.numbers)
		var got sharing
		err := checkDevice(d)
		if err == nil {
			got, err = chooseSharing(d)
		}
		if got != c.want || (err == nil) != (c.reason == "") || err != nil && !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%s: got %+v, %v; want %+v, %q", name, got, err, c.want, c.reason)
		}
	}
}
