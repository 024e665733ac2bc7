package archive_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zeoffload/zeoffload/internal/binfmt/archive"
	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if log, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, log)
	}
}

// record writes a header and its body, padded to an even size.
func record(name, body string) string {
	return fmt.Sprintf("%-16s%-12d%-6d%-6d%-8d%-10d`\n%s%s", name, 0, 0, 0, 644, len(body), body, "\n"[:len(body)%2])
}

func expect(t *testing.T, want, got []archive.Member, err error) {
	t.Helper()
	testenv.Check(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("members (-want +got):\n%s", diff)
	}
}

func TestWhatArPutInComesOut(t *testing.T) {
	dir := t.TempDir()
	names := []string{"odd", "empty", "fifteen-bytes.o", "a name of more than sixteen bytes", "symbols.o"}
	files := `"` + strings.Join(names, `" "`) + `"`
	shell(t, dir, `mkdir lib; echo 'int x = 1;' | gcc -c -xc - -o symbols.o
		printf 123 >odd; : >empty; echo 15 >fifteen-bytes.o; echo long >"a name of more than sixteen bytes"`)
	for name, c := range map[string]struct{ script, prefix string }{
		"indexed":  {"ar rcs lib/x.a " + files, ""},
		"no index": {"ar rcS lib/x.a " + files, ""},
		"thin":     {"ar rcsT lib/x.a " + files, "../"},
		"absolute": {`for f in ` + files + `; do ar rcsT lib/x.a "` + dir + `/$f"; done`, dir + "/"},
		"nested":   {"ar rcs inner.a " + files + "; ar rcsT lib/x.a inner.a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			shell(t, dir, "rm -f lib/x.a; "+c.script)
			var want []archive.Member
			for _, name := range names {
				data, err := os.ReadFile(filepath.Join(dir, name))
				testenv.Check(t, err)
				want = append(want, archive.Member{Name: c.prefix + name, Data: data})
			}
			got, err := archive.ReadFile(filepath.Join(dir, "lib/x.a"))
			expect(t, want, got, err)
		})
	}
}

var bsd = "!<arch>\n" + record("#1/12", "__.SYMDEF\x00\x00\x00index") + record("a.o", "one") + record("#1/8", "b c.o\x00\x00\x00two") + record("a.o", "again")

func TestBSDNamesAreRead(t *testing.T) {
	got, err := archive.Parse([]byte(bsd), "")
	expect(t, []archive.Member{{"a.o", []byte("one")}, {"b c.o", []byte("two")}, {"a.o", []byte("again")}}, got, err)
}

func refuses(t *testing.T, data, path, want string) error {
	t.Helper()
	_, err := archive.Parse([]byte(data), path)
	if !errors.Is(err, errkind.ErrInvalidBinary) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want an invalid binary with %q", err, want)
	}
	return err
}

func TestDamageIsRefusedWithItsOffset(t *testing.T) {
	good := "!<arch>\n" + record("a.o/", "1234")
	for want, data := range map[string]string{
		"not an archive":                      "!<arch>",
		"header at byte 8 takes 60 bytes":     good[:40],
		"member at byte 8 takes 4 bytes, but": good[:70],
		"no header at byte 8":                 good[:56] + "-4" + good[58:],
		"no header at byte 72":                good + strings.Repeat("1", 60),
		`name "/0" at byte 72`:                good + record("/0", ""),
		`name "#1/5" at byte 72`:              good + record("#1/5", "name"),
		`name "/1" at byte 136`:               good + record("//", "name") + record("/1", ""),
		"a thin archive":                      "!<thin>\n",
	} {
		_ = refuses(t, data, "", want)
	}
}

func TestAThinArchivesMembersMustBeFilesWithinTheLimit(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "echo text >text; ar rc inner.a text; truncate -s 4294967297 huge")
	testenv.Check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	thin := func(name, field string) string { return "!<thin>\n" + record("//", name+"/\n") + record(field, "") }
	path := filepath.Join(dir, "x.a")
	for want, data := range map[string]string{
		`"pipe": not a regular file`:           thin("pipe", "/0"),
		`"huge": 4294967297 bytes`:             thin("huge", "/0"),
		`"text": expected an ordinary archive`: thin("text", "/0:8"),
		`"inner.a": it has no member at byte`:  thin("inner.a", "/0:10"),
	} {
		_ = refuses(t, data, path, want)
	}
	if err := refuses(t, thin("gone.o", "/0"), path, `member "gone.o"`); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v; want a missing file", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(bsd))
	f.Add([]byte("!<arch>\n" + record("/", "index") + record("//", "long.o/\n") + record("/0", "one") + record("b.o/", "two")))
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.InProportion(t, len(data), func() {
			if _, err := archive.Parse(data, ""); err != nil && !errors.Is(err, errkind.ErrInvalidBinary) {
				t.Fatal(err)
			}
		})
	})
}
