package infile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/infile"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestFilesAndPipesAreReadUpToTheLimit(t *testing.T) {
	file := filepath.Join(t.TempDir(), "five")
	testenv.Check(t, os.WriteFile(file, []byte("12345"), 0o600))
	pipe := func() string {
		r, w, err := os.Pipe()
		testenv.Check(t, err)
		t.Cleanup(func() { r.Close() })
		go func() {
			defer w.Close()
			_, _ = w.WriteString("12345") // a failure shows as a short read
		}()
		return fmt.Sprintf("/dev/fd/%d", r.Fd())
	}
	for _, c := range []struct {
		path  string
		limit int64
		want  string
	}{
		{file, 5, "12345 <nil>"},
		{pipe(), 5, "12345 <nil>"},
		{file, 4, "five: 5 bytes; the limit is 4"},
		{pipe(), 4, "over the limit of 4 bytes"},
		{t.TempDir(), 5, "a folder; expected a file"},
		{os.DevNull, 5, "a device; expected a file"},
	} {
		data, err := infile.Read(c.path, c.limit)
		if got := fmt.Sprintf("%s %v", data, err); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s up to %d: got %q; want %q", c.path, c.limit, got, c.want)
		}
	}
}
