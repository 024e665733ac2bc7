package testcase

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// maxInline is the most numbers that Update writes into the case itself. More go to a
// new file, unless the expectation already says where its values are.
const maxInline = 256

// update collects the changes to a case's files, so that none is written unless all are valid.
type update struct {
	*Case
	edits []edit            // to the case's own text
	files map[string][]byte // the new contents, by path
	err   error
}

// edit replaces a range of the document's text.
type edit struct {
	start, end int
	text       string
}

// Update records a result as the case's expectation. It returns the updated case, or nil if
// nothing had to change. Expectations that already agree stay as they were written, and
// so do comments. A result with an unexpected error is not recorded.
func (c *Case) Update(r *Result) (*Case, error) {
	if c.judgeError(r) != "" {
		return nil, nil
	}
	u := &update{Case: c, files: map[string][]byte{}}
	u.err = u.recordOutput(r.Output)
	u.recordValues(r)
	if u.err != nil || len(u.edits)+len(u.files) == 0 {
		return nil, u.err
	}
	data := c.doc.apply(u.edits)
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s would be over the limit of %d bytes; keep large values in files", c.doc.path, maxFileSize)
	}
	updated, err := parse(c.doc.path, data)
	if err != nil {
		return nil, err
	}
	if len(u.edits) > 0 {
		u.files[c.doc.path] = data
	}
	for path, data := range u.files {
		if err := values.WriteFile(path, data); err != nil {
			return nil, err
		}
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

// recordValues replaces each expectation that differs. A case that has none gets one for each named buffer.
func (u *update) recordValues(r *Result) {
	got := r.bySlot()
	for _, e := range u.expects {
		want, _, err := e.wanted()
		switch {
		case got[e.slot] == nil:
		case err == nil && want.Data != nil && values.Differ(got[e.slot].Array, want, e.tolerance) == "":
		case e.file.Path != "":
			u.recordFile(e.file, got[e.slot].Array, want)
		case e.at.byKey["values"] != nil:
			u.set(e.at, "values", inline(got[e.slot].Array))
		default:
			u.set(e.at, "values", u.place(got[e.slot]))
		}
	}
	if u.doc.root.byKey["expect"] == nil {
		for _, v := range r.Values { // with no expectations, these are just the named buffers
			pair := u.place(v)
			end := len(u.doc.text)
			u.edits = append(u.edits, edit{end, end, fmt.Sprintf("\n[[expect]]\nbuffer = %q\n%s\n", u.job.NameOf(v), pair)})
		}
	}
}

// recordFile plans to rewrite an expectation's file in its own format. It keeps the shape of the old values, if that still fits.
func (u *update) recordFile(file values.File, got, old values.Array) {
	if old.Data != nil && old.Len() == got.Len() {
		got.Shape = old.Shape
	}
	data, err := file.Encode(got)
	u.err = cmp.Or(u.err, err)
	u.setFile(file.Path, data)
}

// place returns the "key = value" that records v. It lists the values, or names a new file that holds them.
func (u *update) place(v *job.Value) string {
	if v.Len()*len(v.Type.Fields()) <= maxInline {
		return inline(v.Array)
	}
	stem := strings.TrimSuffix(filepath.Base(u.doc.path), filepath.Ext(u.doc.path))
	for n := 1; ; n++ {
		name := fmt.Sprintf("%s.expect%d.bin", stem, n) // a symbol's name would not be safe in a path
		if _, err := os.Lstat(u.doc.resolve(name)); err != nil && u.files[u.doc.resolve(name)] == nil {
			u.setFile(u.doc.resolve(name), v.Data)
			pair, err := toml.Marshal(map[string]string{"file": name})
			u.err = cmp.Or(u.err, err)
			return strings.TrimSpace(string(pair))
		}
	}
}

// setFile plans to write a file of values. It refuses to overwrite an input, or anything but a regular file.
func (u *update) setFile(path string, data []byte) {
	old, _ := os.Stat(path) // nil if there is no such file
	isOld := func(input string) bool {
		other, _ := os.Stat(input)
		return os.SameFile(old, other)
	}
	switch {
	case old != nil && slices.ContainsFunc(u.inputs(), isOld):
		u.err = fmt.Errorf("%s is an input of the case too, and is not to be overwritten", path)
	case old != nil && !old.Mode().IsRegular():
		u.err = fmt.Errorf("%s is not a plain file", path)
	case u.files[path] != nil && !bytes.Equal(u.files[path], data):
		u.err = fmt.Errorf("%s is to hold two results that differ", path)
	}
	u.files[path] = data
}

// set replaces a table's "key = value" with pair, or adds pair if the key is absent.
func (u *update) set(t *node, key, pair string) {
	switch old := t.byKey[key]; {
	case old != nil:
		u.edits = append(u.edits, edit{old.start, old.end, pair})
	case t.inline:
		u.edits = append(u.edits, edit{t.last, t.last, ", " + pair})
	case t.dotted: // such a table is at the top level, as a case has no nested tables
		u.set(u.doc.root, "", t.key+"."+pair)
	default:
		rest, _, _ := bytes.Cut(u.doc.text[t.last:], []byte("\n")) // insert after any comment on that line
		u.edits = append(u.edits, edit{t.last + len(rest), t.last + len(rest), "\n" + pair})
	}
}

// apply returns the edited file, with its original line ends and UTF-8 byte-order mark.
func (d *document) apply(edits []edit) (out []byte) {
	if d.bom {
		out = []byte(bom)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	at := 0
	for _, e := range edits {
		out = append(out, d.text[at:e.start]...)
		out = append(out, e.text...)
		at = e.end
	}
	out = append(out, d.text[at:]...)
	if d.crlf {
		return bytes.ReplaceAll(out, []byte("\n"), []byte("\r\n"))
	}
	return out
}
