package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeoffload/zeoffload/internal/backend/cpu/compiler/cgen"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// dump is the folder that shows one build: the IR after each stage, the C, and the C compiler's
// flags. It only watches. The build is the same with it and without it.
type dump struct{ dir string }

// newDump returns nil unless the user has asked for dumps. Builds that differ get different folders.
func newDump(o *options, cc *cCompiler, code []byte) (*dump, error) {
	if o.dumpDir == "" {
		return nil, nil
	}
	target := o.key()
	key := cache.KeyOf(target[:], cc.identity[:], code, fmt.Append(nil, o.printing(code).Files))
	d := &dump{filepath.Join(o.dumpDir, fmt.Sprintf("module-%x", key[:8]))}
	return d, dumpError(os.MkdirAll(d.dir, 0o700))
}

func dumpError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("dump the build in %s: %w", settings.DumpDir, err)
}

func (d *dump) write(name string, text []byte) error {
	return dumpError(os.WriteFile(filepath.Join(d.dir, name), text, 0o600))
}

// runStage runs stage number i. It writes the module after it, and each function after each of its steps.
func (d *dump) runStage(i int, s stage, t *translation) (err error) {
	name := fmt.Sprintf("%02d-%s", i, s.name)
	var steps bytes.Buffer
	t.runner.Trace = &steps
	defer func() { // the steps are wanted most when one of them has panicked
		if steps.Len() > 0 {
			err = errors.Join(err, d.write(name+".steps", steps.Bytes()))
		}
	}()
	if err := s.run(t); err != nil {
		return err
	}
	return d.write(name+".ir", fmt.Appendf(nil, "; after %s, which %s\n%v", s.name, s.does, t.module))
}

// writeC writes each file as the C compiler will get it, and the flags that it will get with it.
func (d *dump) writeC(files []cgen.File, flags buildFlags) error {
	for i, f := range files {
		name := fmt.Sprint("file-", i)
		if err := d.write(name+".c", f.Text); err != nil {
			return err
		}
		if err := d.write(name+".flags", []byte(strings.Join(flags.forFile(f), " ")+"\n")); err != nil {
			return err
		}
	}
	return nil
}
