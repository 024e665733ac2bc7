// Package archive reads the members of static libraries. It supports ar archives with GNU or BSD names, and
// thin archives, which refer to their members by path instead of containing them.
package archive

import (
	"bytes"
	"path/filepath"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
	"github.com/zeoffload/zeoffload/internal/support/infile"
)

const (
	magic     = "!<arch>\n"
	thinMagic = "!<thin>\n"

	// maxSize bounds an archive, and a thin archive's members taken together.
	maxSize = 4 << 30
)

// Member is a file in an archive. Several may have the same name.
type Member struct {
	// Name is as the archive spells it. It may hold slashes and "..", so it is
	// not safe as a path to write to.
	Name string
	Data []byte
}

// Is reports whether data starts as an archive does, thin or not.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) || IsThin(data) }

// IsThin reports whether data starts as a thin archive does.
func IsThin(data []byte) bool { return bytes.HasPrefix(data, []byte(thinMagic)) }

// ReadFile returns the members of the archive at path; see Parse.
func ReadFile(path string) ([]Member, error) {
	data, err := infile.Read(path, maxSize)
	if err != nil {
		return nil, err
	}
	return Parse(data, path)
}

// Parse returns the members of an archive in order, without the symbol and name tables. Their Data shares
// memory with data.
//
// path is the file that data came from, and is needed to find a thin archive's members. If it is "", Parse
// opens no file and refuses a thin archive.
func Parse(data []byte, path string) ([]Member, error) {
	switch {
	case !Is(data):
		return nil, invalidf("not an archive: the magic number is missing")
	case IsThin(data) && path == "":
		return nil, invalidf("a thin archive, which only names its members (open it by its path, or make it with ar and no T)")
	}
	entries, err := readEntries(data)
	if err != nil {
		return nil, err
	}
	if IsThin(data) {
		return readThinMembers(entries, filepath.Dir(path), maxSize)
	}
	members := make([]Member, len(entries))
	for i, e := range entries {
		members[i] = e.Member
	}
	return members, nil
}

func invalidf(format string, args ...any) error {
	return errkind.Errorf(errkind.ErrInvalidBinary, format, args...)
}
