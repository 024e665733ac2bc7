package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// output is a report file that a flag asks for. It is created before the work starts, so that
// a bad path fails at once. The zero value stands for a flag that wasn't given.
type output struct{ file *os.File }

func createOutput(path string) (o output, err error) {
	switch suffix := filepath.Ext(path); {
	case suffix == ".toml" || suffix == ".spv": // probably an input, taken for the value of a flag that lacks one
		err = fmt.Errorf("%s: a report is not to overwrite a %s file", path, suffix)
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
