package tools

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/binfmt/archive"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

// input is a file that the host's linker read, or a member that it took from one.
type input struct{ path, member string }

// trial is the result of a trial link.
type trial struct {
	inputs   []input // in link order
	output   string
	archives map[string]*library
}

// library is a static library, with a flag for each member that the host's linker took.
type library struct {
	members []archive.Member
	taken   []bool
}

// trace links the host's code by itself, and records which files and archive members the linker takes.
func (c *command) trace(scratch string) (*trial, error) {
	t := &trial{output: filepath.Join(scratch, "trial"), archives: map[string]*library{}}
	args := slices.DeleteFunc(slices.Clone(c.hostArgs), func(arg string) bool { return arg == "-s" || arg == "--strip-all" })
	file, err := arguments(scratch, append(args, "--trace", "--trace", "-o", t.output)) // GNU ld lists members only when asked twice
	if err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	cmd := exec.Command(c.linker, file)
	cmd.Stderr = &complaints
	listing, err := cmd.Output()
	if err != nil {
		fmt.Fprint(os.Stderr, complaints.String())
		return nil, err
	}
	for line := range strings.Lines(string(listing)) {
		if in, ok := readTraceLine(strings.TrimSuffix(line, "\n")); ok {
			t.inputs = append(t.inputs, in)
		}
	}
	if len(t.inputs) == 0 {
		return nil, &foreignJob{"a linker that doesn't list its inputs for --trace"}
	}
	for _, arg := range c.hostArgs { // some linkers don't list an archive from which they take nothing
		if strings.HasSuffix(arg, ".a") && isFile(arg) {
			t.inputs = append(t.inputs, input{path: arg})
		}
	}
	return t, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readTraceLine parses a line of the linker's --trace output: "x.o", GNU ld's "(libx.a)y.o", or the
// "libx.a(y.o)" of gold, lld and mold. A path may itself contain parentheses, so each possible split is tried
// until one names a file.
func readTraceLine(line string) (in input, ok bool) {
	line = strings.TrimPrefix(line, "trace: ")
	if isFile(line) {
		return input{path: line}, true
	}
	for i, c := range line {
		switch {
		case c == ')' && line[0] == '(' && isFile(line[1:i]):
			return input{line[1:i], line[i+1:]}, true
		case c == '(' && strings.HasSuffix(line, ")") && isFile(line[:i]):
			return input{line[:i], line[i+1 : len(line)-1]}, true
		}
	}
	return in, false
}

// deviceCode returns the device code of the inputs that were linked, and as spare, that of the archive members
// that were not.
func (t *trial) deviceCode() (units, spare []prepare.Unit, err error) {
	var libraries []string
	counts := map[input]int{}
	for _, in := range t.inputs {
		counts[in]++
	}
	for _, in := range t.inputs {
		var data []byte
		if t.archives[in.path] == nil {
			data, err = readInput(in.path)
			if err != nil {
				return nil, nil, err
			}
		}
		if archive.Is(data) {
			members, err := archive.Parse(data, in.path)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", in.path, err)
			}
			t.archives[in.path] = &library{members, make([]bool, len(members))}
			libraries = append(libraries, in.path)
		}
		if l := t.archives[in.path]; l != nil {
			data, err = t.take(l, in, counts[in])
			if err != nil {
				return nil, nil, err
			}
		}
		more, err := unitsOf(in, data)
		if err != nil {
			return nil, nil, err
		}
		units = append(units, more...)
	}
	for _, path := range libraries {
		l := t.archives[path]
		for i, member := range l.members {
			if !l.taken[i] {
				more, _ := unitsOf(input{path, member.Name}, member.Data) // an unused member may be any kind of file, so ignore errors
				spare = append(spare, more...)
			}
		}
	}
	return units, spare, nil
}

// readInput reads an object or an archive. It returns nil for a shared library, which registers its own device
// code.
func readInput(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if f, err := elf.NewFile(file); err == nil && f.Type != elf.ET_REL {
		return nil, nil
	}
	return os.ReadFile(path)
}

// take returns the contents of the member that a line of the trace refers to. Several members may have that
// name, if their sources were in different folders. If the linker took only some of them, take identifies those
// by the symbols in the trial's output.
func (t *trial) take(l *library, in input, count int) ([]byte, error) {
	if in.member == "" {
		return nil, nil
	}
	var named []int
	for i, member := range l.members {
		if member.Name == in.member || filepath.Base(member.Name) == filepath.Base(in.member) {
			named = append(named, i)
		}
	}
	hasDeviceCode := func(i int) bool { return bytes.Contains(l.members[i].Data, []byte(offloadSection)) }
	if len(named) > count && slices.ContainsFunc(named, hasDeviceCode) {
		linked, err := os.ReadFile(t.output)
		if err != nil {
			return nil, err
		}
		present := map[string]bool{}
		for _, s := range definitions(linked) {
			present[s.Name] = true
		}
		isLinked := func(s elf.Symbol) bool { return elf.ST_BIND(s.Info) == elf.STB_GLOBAL && present[s.Name] }
		named = slices.DeleteFunc(named, func(i int) bool {
			return !slices.ContainsFunc(definitions(l.members[i].Data), isLinked)
		})
		if len(named) != count {
			return nil, fmt.Errorf("%s has several members named %s, and which of them the program has can't be told; rename one", in.path, in.member)
		}
	}
	for _, i := range named {
		if !l.taken[i] {
			l.taken[i] = true
			return l.members[i].Data, nil
		}
	}
	return nil, nil
}

// definitions returns an ELF file's defined symbols, or nil if it has no symbol table.
func definitions(data []byte) []elf.Symbol {
	f, err := elffile.Open(data)
	if err != nil {
		return nil
	}
	symbols, _ := f.Defined()
	return symbols
}

const offloadSection = ".llvm.offloading"

// unitsOf returns the device code of one object.
func unitsOf(in input, data []byte) ([]prepare.Unit, error) {
	name := in.path
	if in.member != "" {
		name += "(" + in.member + ")"
	}
	if bytes.HasPrefix(data, []byte("BC\xc0\xde")) {
		return nil, &foreignJob{name + ", which was built with -flto,"}
	}
	if !elffile.Is(data) || !bytes.Contains(data, []byte(offloadSection)) {
		return nil, nil
	}
	f, err := elffile.Open(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var units []prepare.Unit
	for _, section := range f.Sections {
		// An allocated section has been through a final link already, and has its own registration.
		if section.Name != offloadSection || section.Flags&elf.SHF_ALLOC != 0 {
			continue
		}
		contents, err := f.Contents(section)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		images, err := image.Parse(contents)
		if hasOtherTargets(contents, images) {
			return nil, &foreignJob{name + ", which has code for another device,"}
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		more, err := prepare.Units(name, images)
		if err != nil {
			return nil, err
		}
		units = append(units, more...)
	}
	return units, nil
}

// hasOtherTargets reports whether a section has entries that package image skipped. It counts the entries by
// their "triple" keys.
func hasOtherTargets(section []byte, images []*image.Image) bool {
	entries := bytes.Count(section, []byte("\x00triple\x00"))
	for _, img := range images {
		if img.Format == image.SPIRV {
			entries -= 1 + bytes.Count(img.Data, []byte("\x00triple\x00"))
		}
	}
	return entries > 0
}
