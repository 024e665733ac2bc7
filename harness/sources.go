package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/toolchain/driver"
)

// compileTimeout bounds a compilation that never ends.
const compileTimeout = 10 * time.Minute

// sources compiles the source files that jobs name in place of images. Jobs that share a source compile it once.
type sources struct {
	mu      sync.Mutex
	results map[string]func() (compiled, error)
}

type compiled struct {
	code     []byte
	warnings string
}

// compile fills in a job's Compiled, and returns clang's warnings. Paths in flags are relative to folder.
func (s *sources) compile(ctx context.Context, j *job.Job, folder string, flags []string) (warnings []string, err error) {
	level := "-O2"
	if j.Cover { // the optimiser moves and merges lines
		level = "-O0"
	}
	flags = slices.Concat([]string{"-g", level}, flags)
	j.Compiled = map[string][]byte{}
	for _, path := range j.CodeFiles() {
		if !driver.IsSource(path) {
			continue
		}
		c, err := s.once(ctx, driver.Source{Path: path, Flags: flags, Folder: folder})()
		if err != nil {
			return nil, fmt.Errorf("compile %s: %w", path, err)
		}
		j.Compiled[path] = c.code
		if c.warnings != "" {
			warnings = append(warnings, c.warnings)
		}
	}
	return warnings, nil
}

func (s *sources) once(ctx context.Context, source driver.Source) func() (compiled, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprintf("%q", source)
	if s.results == nil {
		s.results = map[string]func() (compiled, error){}
	}
	if s.results[key] == nil {
		s.results[key] = sync.OnceValues(func() (compiled, error) {
			ctx, stop := context.WithTimeout(ctx, compileTimeout)
			defer stop()
			code, warnings, err := source.Compile(ctx)
			if err != nil && ctx.Err() != nil {
				err = ctx.Err()
			}
			return compiled{code, warnings}, err
		})
	}
	return s.results[key]
}
