package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
)

// save is a buffer or a watched global that `run` is to write to a file.
type save struct {
	name  string
	file  values.File
	value *job.Value // once it has been read
}

func (r *runRequest) addSave(text string) (err error) {
	name, path, _ := strings.Cut(text, "=")
	if name == "" || path == "" {
		return errors.New("expected NAME=FILE, such as arg0=out.npy")
	}
	s := &save{name: name, file: values.File{Path: path}}
	if format, rest, found := strings.Cut(path, "@"); found {
		if known, err := values.ParseFormat(format); err == nil { // or else the @ is part of the file's name
			s.file = values.File{Path: rest, Format: known}
		}
	}
	r.saves = append(r.saves, s)
	return nil
}

// checkSaves finds the mistakes in the --save flags before anything runs.
func (r *runRequest) checkSaves() error {
	types := map[string]values.Type{}
	var names []string
	for _, w := range r.job.Watches {
		types[w.Global.Name] = w.Type
		names = append(names, w.Global.Name)
	}
	for _, b := range r.job.Buffers {
		types[b.Name] = b.Type
		names = append(names, b.Name)
	}
	paths := map[string]bool{}
	for _, s := range r.saves {
		i := slices.Index(names, s.name)
		path := filepath.Clean(s.file.Path)
		switch {
		case i < 0:
			return fmt.Errorf("--save: no buffer or watched global is named %q, only %q", s.name, names)
		case slices.Contains(names[i+1:], s.name):
			return fmt.Errorf("--save: several buffers or watched globals are named %q", s.name)
		case paths[path]:
			return fmt.Errorf("--save: %s is named twice", s.file.Path)
		case r.job.Reads(s.file.Path) || isInputName(path):
			return fmt.Errorf("--save: %s is an input, and is not to be overwritten", s.file.Path)
		}
		paths[path] = true
		if _, err := os.Stat(filepath.Dir(s.file.Path)); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
		if err := s.file.Check(types[s.name]); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	return nil
}

// offer keeps a value if it is the one to save. For a global, that is the last before the destructors.
func (s *save) offer(name string, v *job.Value) {
	if name == s.name && v.After != job.Fini {
		s.value = v
	}
}

func (s *save) write() error {
	data, err := s.file.Encode(s.value.Array)
	if err == nil {
		err = values.WriteFile(s.file.Path, data)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", s.name, err)
	}
	return nil
}
