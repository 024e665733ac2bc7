package compiler

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func TestABinaryOfFormatOneOpens(t *testing.T) {
	b, err := Build(Input{Code: testenv.Fixture(t, "images/order.cpu.v1.elf"), Native: true})
	testenv.Check(t, err)
	fresh, err := Build(Input{Code: testenv.Fixture(t, "images/order.O2.spv")})
	testenv.Check(t, err)
	if !bytes.Equal(b.Data, fresh.Data) {
		t.Errorf("it didn't become the binary that its SPIR-V gives; the log is %q", b.Notes)
	}
}

func TestABinaryFromThisReleaseNeedsNoCompiler(t *testing.T) {
	saved, err := Build(Input{Code: testenv.Fixture(t, "images/order.O2.spv")})
	testenv.Check(t, err)
	t.Setenv(settings.CC, "/no/such/compiler")
	if _, err := Build(Input{Code: saved.Data, Native: true}); err != nil {
		t.Error(err)
	}
	t.Setenv(settings.VectorBits, "0")
	if _, err := Build(Input{Code: saved.Data, Native: true}); !errors.Is(err, ErrNoCompiler) {
		t.Errorf("with other settings, got %v; want %v", err, ErrNoCompiler)
	}
}

func TestDamagedAndLaterBinariesAreRefused(t *testing.T) {
	saved := testenv.Fixture(t, "images/order.cpu.v1.elf")
	f, err := elf.NewFile(bytes.NewReader(saved))
	testenv.Check(t, err)
	for section, want := range map[string]string{".text": "checksum", ".spv": "checksum", ".zeoffload": "version 3, from a later release"} {
		changed := slices.Clone(saved)
		changed[f.Section(section).Offset] += 2
		if _, err := Build(Input{Code: changed, Native: true}); !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s changed, got %v; want %q", section, err, want)
		}
	}
}
