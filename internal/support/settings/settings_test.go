package settings_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

func setOnly(t *testing.T, values map[string]string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "ZEOFFLOAD_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range values {
		t.Setenv(name, value)
	}
}

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct {
		set  map[string]string
		want settings.Values
	}{
		{nil, settings.Values{PoolSize: 256 << 20, CacheSize: 512 << 20, VectorBits: 512}},
		{
			map[string]string{settings.Check: "off", settings.Strict: "False", settings.CPUAsGPU: "no", settings.PoolSize: "0", settings.CacheSize: "3", settings.VectorBits: "0"},
			settings.Values{CacheSize: 3 << 20},
		},
		{
			map[string]string{settings.Device: "CPU\r", settings.Check: "1\r", settings.Strict: "ON", settings.Profile: "Yes", settings.CPUAsGPU: " yes", settings.PoolSize: "1 ", settings.CacheDir: "My Cache "},
			settings.Values{Device: "cpu", Check: true, Strict: true, Profile: true, CPUAsGPU: true, PoolSize: 1 << 20, CacheSize: 512 << 20, CacheDir: "My Cache ", VectorBits: 512},
		},
	} {
		setOnly(t, c.set)
		got, err := settings.Read()
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("with %q: %v\n%s", c.set, err, diff)
		}
	}
}

func TestEachBadValueIsNamed(t *testing.T) {
	bad := map[string]string{
		settings.Device: "0,1", settings.Check: "2", settings.Strict: "very", settings.CPUAsGPU: "gpu",
		settings.PoolSize: "1G", settings.CacheSize: "-1", settings.VectorBits: "64",
	}
	setOnly(t, bad)
	_, err := settings.Read()
	if !errors.Is(err, errkind.ErrInvalidArgument) {
		t.Fatalf("the error is %v", err)
	}
	for name, value := range bad {
		if want := fmt.Sprintf("%s is %q; expected ", name, value); !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q:\n%v", want, err)
		}
	}
}
