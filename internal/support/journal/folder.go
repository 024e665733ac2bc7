package journal

// The side of zeoffload exec.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Folder is the path of one run's journal.
type Folder string

// Create makes an empty journal in the temporary folder.
func Create(tracing bool) (Folder, error) {
	path, err := os.MkdirTemp("", "zeoffload-exec-")
	if err != nil {
		return "", err
	}
	absolute, err := filepath.Abs(path) // the program may change its directory
	err = errors.Join(err, os.WriteFile(filepath.Join(path, eventsFile), nil, 0o600))
	if tracing {
		err = errors.Join(err, os.WriteFile(filepath.Join(path, slicesFile), nil, 0o600))
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(path))
	}
	return Folder(absolute), nil
}

// Remove deletes the journal.
func (f Folder) Remove() error { return os.RemoveAll(string(f)) }

// Events visits the events in the order in which they happened. If this process
// itself runs under zeoffload exec, it passes them on to that run's journal.
func (f Folder) Events(visit func(Event)) error {
	return read(f, eventsFile, func(e Event) {
		if IsOn() {
			add(e)
		}
		visit(e)
	})
}

// Slices visits the slices in the order in which they ended.
func (f Folder) Slices(visit func(Slice)) error { return read(f, slicesFile, visit) }

func read[R Event | Slice](f Folder, name string, visit func(R)) error {
	file, err := os.Open(filepath.Join(string(f), name))
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); ; {
		var record R
		switch err := decoder.Decode(&record); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		visit(record)
	}
}
