package testcase

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// maxInline is the most values that Update puts in a case, where the case doesn't say.
const maxInline = 256

// update is the changes to a case's files.
type update struct {
	*Case
	edits []edit
	files map[string][]byte
	err   error
}

type edit struct {
	start, end int
	text       string
}

// Update records a result as what is expected, and returns the case as it is
// now, or nil if nothing had to change. Whatever agreed already stays as it was
// written, and so do comments. A result with an unexpected error is not recorded.
func (c *Case) Update(r *Result) (*Case, error) {
	if c.judgeError(r) != "" {
		return nil, nil
	}
	u := &update{Case: c, files: map[string][]byte{}}
	u.err = u.recordOutput(r.Output)
	if u.recordValues(r); u.err != nil || len(u.edits)+len(u.files) == 0 {
		return nil, u.err
	}
	data := c.doc.apply(u.edits)
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s would be over the limit of %d bytes; keep large values in files", c.doc.path, maxFileSize)
	}
	updated, err := parse(c.doc.path, data)
	if len(u.edits) > 0 {
		u.files[c.doc.path] = data
	}
	for path, data := range u.files {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if err == nil {
			err = renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
		}
	}
	if err != nil {
		return nil, err
	}
	return updated, nil
}

func (u *update) recordOutput(output string) error {
	if u.output == nil && output == "" || u.output != nil && u.differ(output, u.output.text) == "" {
		return nil
	}
	if !utf8.ValidString(output) {
		return errors.New("the output is not UTF-8, which is all that TOML holds")
	}
	pair, err := toml.Marshal(struct {
		Output string `toml:"output,multiline"`
	}{output})
	u.set(u.doc.root, "output", strings.TrimSuffix(string(pair), "\n"))
	return err
}

func (u *update) recordValues(r *Result) {
	got := r.bySlot()
	for _, e := range u.expects {
		switch want, err := e.wanted(); {
		case got[e.slot] == nil:
		case err == nil && want.Data != nil && values.Differ(got[e.slot].Array, want, e.tolerance) == "":
		case e.file != "":
			u.err = cmp.Or(u.err, values.CheckName(e.want.Type, e.file))
			u.setFile(e.file, got[e.slot].Data)
		case e.at.byKey["values"] != nil:
			u.set(e.at, "values", inline(got[e.slot].Array))
		default:
			u.set(e.at, "values", u.place(got[e.slot]))
		}
	}
	if u.doc.root.byKey["expect"] == nil {
		for _, v := range r.Values { // which are just the named buffers
			end := len(u.doc.text)
			u.edits = append(u.edits, edit{end, end, fmt.Sprintf("\n[[expect]]\nbuffer = %q\n%s\n", u.job.NameOf(v), u.place(v))})
		}
	}
}

// place returns the key and the value that record v: its values, or a new file with them.
func (u *update) place(v *job.Value) string {
	if v.Len() <= maxInline {
		return inline(v.Array)
	}
	stem := strings.TrimSuffix(filepath.Base(u.doc.path), filepath.Ext(u.doc.path))
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.expect%d.bin", stem, n) // with nothing of a name from the image
		if _, err := os.Lstat(u.doc.resolve(name)); err != nil && u.files[u.doc.resolve(name)] == nil {
			u.setFile(u.doc.resolve(name), v.Data)
			pair, err := toml.Marshal(map[string]string{"file": name})
			u.err = cmp.Or(u.err, err)
			return strings.TrimSpace(string(pair))
		}
	}
}

func (u *update) setFile(path string, data []byte) {
	old, _ := os.Stat(path) // nil is the same as no file
	switch {
	case old != nil && slices.ContainsFunc(u.inputs(), func(input string) bool { other, _ := os.Stat(input); return os.SameFile(old, other) }):
		u.err = fmt.Errorf("%s is an input of the case too, and is not to be overwritten", path)
	case old != nil && !old.Mode().IsRegular():
		u.err = fmt.Errorf("%s is not a plain file", path)
	case u.files[path] != nil && !bytes.Equal(u.files[path], data):
		u.err = fmt.Errorf("%s is to hold two results that differ", path)
	}
	u.files[path] = data
}

func inline(a values.Array) string {
	words := make([]string, a.Len())
	for i := range words {
		if words[i] = strings.ToLower(a.Format(i)); a.Type.Class == 'u' && a.Bits(i) > math.MaxInt64 {
			words[i] = strconv.Quote(words[i])
		}
	}
	if line := strings.Join(words, ", "); len(line) <= 100 {
		return "values = [" + line + "]"
	}
	var out strings.Builder
	for row := range slices.Chunk(words, 8) {
		out.WriteString("  " + strings.Join(row, ", ") + ",\n")
	}
	return "values = [\n" + out.String() + "]"
}

// set replaces a table's key and its value, or adds them.
func (u *update) set(t *node, key, pair string) {
	switch old := t.byKey[key]; {
	case old != nil:
		u.edits = append(u.edits, edit{old.start, old.end, pair})
	case t.inline:
		u.edits = append(u.edits, edit{t.last, t.last, ", " + pair})
	case t.dotted: // and so at the top level, where nothing else has tables
		u.set(u.doc.root, "", t.key+"."+pair)
	default:
		rest, _, _ := bytes.Cut(u.doc.text[t.last:], []byte("\n")) // which may hold a comment
		u.edits = append(u.edits, edit{t.last + len(rest), t.last + len(rest), "\n" + pair})
	}
}

// apply returns the edited file, with the line ends that it had.
func (d *document) apply(edits []edit) (out []byte) {
	if d.bom {
		out = []byte(bom)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	at := 0
	for _, e := range edits {
		out, at = append(append(out, d.text[at:e.start]...), e.text...), e.end
	}
	if out = append(out, d.text[at:]...); d.crlf {
		return bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out
}
