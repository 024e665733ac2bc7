package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
)

// output is a report file that a flag asks for. It is created before the work starts, so that
// a bad path fails at once. The zero value stands for a flag that wasn't given.
type output struct{ file *os.File }

// isInputName reports whether a path is probably that of an input, which was taken for the value of a flag that lacks one.
func isInputName(path string) bool {
	suffix := filepath.Ext(path)
	return suffix == ".toml" || suffix == ".spv" || driver.IsSource(path)
}

func createOutput(path string) (o output, err error) {
	switch {
	case isInputName(path):
		err = fmt.Errorf("%s: a report is not to overwrite a %s file", path, filepath.Ext(path))
	case path != "":
		o.file, err = os.Create(path)
	}
	return o, err
}

// write writes the results of an encoder, and closes the file.
func (o output) write(data []byte, err error) error {
	if o.file == nil {
		return nil
	}
	if err == nil {
		_, err = o.file.Write(data)
	}
	return errors.Join(err, o.file.Close())
}
