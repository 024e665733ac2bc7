package values

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/zeoffload/zeoffload/internal/support/infile"
)

// File is a file of values.
type File struct {
	Path   string
	Format Format
}

// Format is the way in which a file holds values.
type Format string

// The formats that a user can name. The last two are text in which the decimal mark is known.
const (
	Auto         Format = ""    // the file's name and its first bytes decide
	Raw          Format = "raw" // the bytes of the values in memory
	Text         Format = "text"
	DecimalPoint Format = "decimal-point"
	DecimalComma Format = "decimal-comma"
)

// npy needs no name for users, because a file starts with npyMagic.
const npy Format = "npy"

const (
	maxFileSize = 4 << 30
	maxTextSize = 256 << 20
)

// ParseFormat reads the name of a format.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains([]Format{Auto, Raw, Text, DecimalPoint, DecimalComma}, Format(name)) {
		return Auto, fmt.Errorf("unknown format %.40q; expected raw, text, decimal-point or decimal-comma", name)
	}
	return Format(name), nil
}

func (f File) suffix() string { return strings.ToLower(filepath.Ext(f.Path)) }

// holdsBytes reports whether a buffer of type t may be meant to hold any file as it is, such as a text to search.
func holdsBytes(t Type) bool { return t.Size == 1 && t.Class != Structure }

// formatFor returns the format that the user gave, or else the one that the file's name implies for values of type t.
func (f File) formatFor(t Type) (Format, error) {
	switch suffix := f.suffix(); {
	case f.Format != Auto:
		return f.Format, nil
	case suffix == ".npy":
		return npy, nil
	case holdsBytes(t):
		return Raw, nil
	case suffix == ".txt" || suffix == ".csv" || suffix == ".tsv":
		return Text, nil
	case suffix == ".json":
		return Auto, fmt.Errorf("%s: a .json file would be misread; expected .npy, .csv, .tsv, .txt or raw little-endian values", f.Path)
	}
	return Raw, nil
}

// Read returns the values in a file. If it took the file as raw bytes, and that
// is probably not what the user meant, then warning says so.
func (f File) Read(t Type) (a Array, warning string, err error) {
	format, err := f.formatFor(t)
	if err != nil {
		return a, "", err
	}
	data, err := infile.Read(f.Path, maxFileSize)
	if err != nil {
		return a, "", err
	}
	switch isNPY := bytes.HasPrefix(data, []byte(npyMagic)); {
	case isNPY && f.Format == Auto:
		a, err = readNPY(t, data)
	case format == npy && !holdsBytes(t):
		err = fmt.Errorf("it doesn't start as a .npy file does; write it with numpy.save, or give the format %s", Raw)
	case format != Raw && format != npy:
		a, err = readText(t, data, format, f.suffix())
	case len(data) == 0 || len(data)%t.Size != 0:
		return a, "", fmt.Errorf("%s has %d bytes; expected one or more whole %v values, in binary", f.Path, len(data), t)
	default:
		return Array{Type: t, Data: data}, f.warnOfRaw(data), nil
	}
	if err != nil {
		return Array{}, "", fmt.Errorf("%s: %w", f.Path, err)
	}
	return a, "", nil
}

func (f File) warnOfRaw(data []byte) string {
	switch suffix := f.suffix(); {
	case f.Format != Auto:
		return ""
	case slices.Contains([]string{".npz", ".xlsx", ".xls", ".ods", ".gz", ".zip"}, suffix):
		return fmt.Sprintf("%s was taken as raw bytes, as a %s file is not unpacked; save it as .npy or .csv, or give the format raw", f.Path, suffix)
	case suffix == ".csv" || suffix == ".tsv" || looksLikeNumbers(data):
		return f.Path + " was taken as raw bytes, not as the numbers that it shows; give the format text or raw, as in TYPE[]=text@FILE"
	}
	return ""
}

// Check returns the error that Encode would give for values of type t.
func (f File) Check(t Type) error {
	_, err := f.formatFor(t)
	return err
}

// Encode returns the contents of a file from which Read gives a.
func (f File) Encode(a Array) ([]byte, error) {
	format, err := f.formatFor(a.Type)
	switch {
	case err != nil:
		return nil, err
	case format == Raw:
		return a.Data, nil
	case format == npy:
		return encodeNPY(a), nil
	}
	return encodeText(a, format, f.suffix()), nil
}

// WriteFile replaces a file atomically. If the path is a symbolic link, it replaces the link's target.
// Anything but a regular file, such as a pipe, is written in place.
func WriteFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}
