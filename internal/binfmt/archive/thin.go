package archive

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeoffload/zeoffload/internal/support/infile"
)

// thinReader fetches the members that a thin archive names.
type thinReader struct {
	folder   string
	left     int64              // how many more bytes may be read
	archives map[string][]entry // the ordinary archives that members are in, by path
}

// readThinMembers reads the members of a thin archive, up to limit bytes in total. Relative names are resolved
// against folder.
func readThinMembers(entries []entry, folder string, limit int64) ([]Member, error) {
	r := thinReader{folder, limit, map[string][]entry{}}
	members := make([]Member, len(entries))
	var total int64
	for i, e := range entries {
		m, err := r.member(e)
		if err != nil {
			return nil, invalidf("thin archive: member %q: %w", e.Name, err)
		}
		total += int64(len(m.Data))
		if total > limit {
			return nil, invalidf("thin archive: its members come to more than the limit of %d bytes", limit)
		}
		members[i] = m
	}
	return members, nil
}

func (r *thinReader) member(e entry) (Member, error) {
	path := e.Name
	if !filepath.IsAbs(path) {
		// filepath.Join would remove ".." lexically, which is wrong if the folder is a symbolic link.
		path = r.folder + string(filepath.Separator) + path
	}
	if e.origin == 0 {
		data, err := r.read(path)
		return Member{e.Name, data}, err
	}
	inner, err := r.entriesOf(path)
	if err != nil {
		return Member{}, err
	}
	i, found := slices.BinarySearchFunc(inner, e.origin, func(e entry, offset int) int { return e.offset - offset })
	if !found {
		return Member{}, fmt.Errorf("it has no member at byte %d (make the thin archive again)", e.origin)
	}
	return inner[i].Member, nil
}

func (r *thinReader) entriesOf(path string) ([]entry, error) {
	if entries, ok := r.archives[path]; ok {
		return entries, nil
	}
	data, err := r.read(path)
	if err != nil {
		return nil, err
	}
	if !Is(data) || IsThin(data) {
		return nil, errors.New("expected an ordinary archive (make the thin archive again)")
	}
	entries, err := readEntries(data)
	r.archives[path] = entries
	return entries, err
}

func (r *thinReader) read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return nil, errors.New("not a regular file")
	case info.Size() > r.left:
		return nil, fmt.Errorf("%d bytes, but the limit on all members leaves %d", info.Size(), r.left)
	}
	data, err := infile.Read(path, r.left)
	r.left -= int64(len(data))
	return data, err
}
