package elffile_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/elftest"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func defined(data []byte) ([]elf.Symbol, error) {
	f, err := elffile.Open(data)
	if err != nil {
		return nil, err
	}
	return f.Defined()
}

// compile returns what gcc makes of three variables.
func compile(t *testing.T, flags ...string) []byte {
	out := filepath.Join(t.TempDir(), "out")
	gcc := exec.Command("gcc", append(flags, "-fno-toplevel-reorder", "-x", "c", "-", "-o", out)...)
	gcc.Stdin = strings.NewReader("int zebra = 1, apple = 2; extern int absent; int *mango = &absent;")
	if log, err := gcc.CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, log)
	}
	data, err := os.ReadFile(out)
	testenv.Check(t, err)
	return data
}

func TestSymbolsReadAsDebugELFReadsThem(t *testing.T) {
	files := [][]byte{testenv.Fixture(t, "images/order.tgllp.zebin"), testenv.Fixture(t, "images/order.host.o"), compile(t, "-c")}
	if files[2][18] == byte(elf.EM_X86_64) {
		files = append(files, compile(t, "-c", "-m32"))
	}
	for i, data := range files {
		f, err := elf.NewFile(bytes.NewReader(data))
		testenv.Check(t, err)
		want, err := f.Symbols()
		testenv.Check(t, err)
		want = slices.DeleteFunc(want, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF })
		got, err := defined(data)
		if diff := cmp.Diff(want, got); diff != "" || err != nil || len(got) == 0 {
			t.Errorf("file %d: %v (-want +got):\n%s", i, err, diff)
		}
	}
}

func TestAStrippedLibrarysSymbolsComeInAddressOrder(t *testing.T) {
	symbols, err := defined(compile(t, "-shared", "-fPIC", "-nostdlib", "-s"))
	testenv.Check(t, err)
	var got []string
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_OBJECT {
			got = append(got, s.Name)
		}
	}
	if !slices.Equal(got, []string{"zebra", "apple", "mango"}) {
		t.Errorf("got %q", got)
	}
}

// editSections changes each header of a file from elftest.
func editSections(data []byte, edit func(i int, s *elf.Section64)) []byte {
	headers := make([]elf.Section64, binary.LittleEndian.Uint16(data[60:]))
	_, _ = binary.Decode(data[elftest.HeaderSize:], binary.LittleEndian, headers)
	for i := range headers {
		edit(i, &headers[i])
	}
	_, _ = binary.Encode(data[elftest.HeaderSize:], binary.LittleEndian, headers)
	return data
}

func TestDamageIsAnErrorAtNoGreatCost(t *testing.T) {
	long := strings.Repeat("n", 100_000)
	small := func(section int, edit func(*elf.Section64)) []byte {
		return editSections(elftest.Build(elf.EM_NONE, elftest.Symbols("a", "b")...), func(i int, s *elf.Section64) {
			if i == section {
				edit(s)
			}
		})
	}
	many := func(first elftest.Section, edit func(*elf.Section64, elf.Section64)) []byte {
		var model elf.Section64
		return editSections(elftest.Build(elf.EM_NONE, append([]elftest.Section{first}, make([]elftest.Section, 1000)...)...), func(i int, s *elf.Section64) {
			if i == 1 {
				model = *s
			} else if i > 1 && i <= 1001 {
				edit(s, model)
			}
		})
	}
	oneName := elftest.Symbols(append([]string{long}, make([]string, 1000)...)...)
	for entry := range slices.Chunk(oneName[0].Data, elf.Sym64Size) {
		binary.LittleEndian.PutUint32(entry, 1)
	}
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"symbols share a name":  {elftest.Build(elf.EM_NONE, oneName...), "its names overlap"},
		"sections share a name": {many(elftest.Section{Name: long}, func(s *elf.Section64, m elf.Section64) { s.Name = m.Name }), "its names overlap"},
		"sections share bytes":  {many(elftest.Section{Data: []byte(long)}, func(s *elf.Section64, m elf.Section64) { *s = m }), "its sections overlap"},
		"compressed names":      {small(3, func(s *elf.Section64) { s.Flags = uint64(elf.SHF_COMPRESSED) }), "section names are compressed"},
		"compressed symbols":    {small(1, func(s *elf.Section64) { s.Flags = uint64(elf.SHF_COMPRESSED) }), "symbol table is compressed"},
		"huge names":            {small(3, func(s *elf.Section64) { s.Size = 1 << 40 }), "truncated ELF"},
		"huge symbols":          {small(1, func(s *elf.Section64) { s.Size = 24 << 40 }), `truncated ELF: section ".symtab"`},
		"half a symbol":         {small(1, func(s *elf.Section64) { s.Size -= 12 }), "ends within a symbol"},
		"no strings":            {small(1, func(s *elf.Section64) { s.Link = 9 }), "has no string table"},
		"short strings":         {small(2, func(s *elf.Section64) { s.Size = 2 }), "outside the string table"},
	} {
		testenv.InProportion(t, len(c.data), func() {
			if _, err := defined(c.data); !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v; want an invalid binary with %q", name, err, c.want)
			}
		})
	}
}
