// Package infile reads input files that users name. Unlike os.ReadFile, it is safe if the path is a device such
// as /dev/zero, an endless pipe or a huge file.
package infile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// Read returns the contents of a file of at most limit bytes. It refuses a larger file without reading it. It
// also refuses a device, which may never end.
func Read(path string, limit int64) ([]byte, error) {
	refuse := func(format string, args ...any) ([]byte, error) {
		return nil, errkind.Errorf(errkind.ErrInvalidArgument, "%s: %s", path, fmt.Sprintf(format, args...))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return refuse("a folder; expected a file")
	case info.Mode()&os.ModeDevice != 0:
		return refuse("a device; expected a file")
	case info.Size() > limit:
		return refuse("%d bytes; the limit is %d", info.Size(), limit)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	n, err := data.ReadFrom(io.LimitReader(f, limit+1))
	switch {
	case err != nil:
		return nil, err
	case n > limit:
		return refuse("over the limit of %d bytes", limit)
	}
	return data.Bytes(), nil
}
