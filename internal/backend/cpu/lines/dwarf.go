package lines

import (
	"debug/dwarf"
	"path"
	"slices"
)

// row is a file and a line in the DWARF line table. They are the ones that the generated C gave the C compiler.
type row struct {
	file   string
	line   int
	folder string // the folder in which the C compiler ran
}

func (r row) isIn(file string) bool {
	name := path.Clean(r.file)
	return name == path.Clean(file) || !path.IsAbs(file) && name == path.Join(r.folder, file)
}

type debugInfo struct{ *dwarf.Data }

// rowsAt returns the row of an instruction, followed by the row of each call through which it was inlined. It
// returns nil for an address outside the binary's code.
func (d debugInfo) rowsAt(address uint64) []row {
	entries := d.Reader()
	unit, err := entries.SeekPC(address)
	if err != nil {
		return nil
	}
	table, err := d.LineReader(unit)
	if err != nil || table == nil {
		return nil
	}
	folder, _ := unit.Val(dwarf.AttrCompDir).(string)
	own := rowIn(table, address)
	own.folder = folder
	rows := []row{own}
	files := table.Files()
	for _, call := range slices.Backward(d.inlinedCalls(entries, address)) {
		file, _ := call.Val(dwarf.AttrCallFile).(int64)
		line, _ := call.Val(dwarf.AttrCallLine).(int64)
		if file < 0 || file >= int64(len(files)) || files[file] == nil {
			return append(rows, row{})
		}
		rows = append(rows, row{files[file].Name, int(line), folder})
	}
	return rows
}

// rowIn returns the row for an address. It scans the whole table, because LineReader.SeekPC requires the
// sequences to be sorted by address, and they may not be.
func rowIn(table *dwarf.LineReader, address uint64) (found row) {
	last := dwarf.LineEntry{EndSequence: true}
	for next := last; table.Next(&next) == nil; last = next {
		if !last.EndSequence && last.Address <= address && address < next.Address && last.File != nil {
			found = row{file: last.File.Name, line: last.Line}
		}
	}
	return found
}

// inlinedCalls returns the inlined calls in a unit that contain an address, outermost first.
func (d debugInfo) inlinedCalls(entries *dwarf.Reader, address uint64) (calls []*dwarf.Entry) {
	for {
		entry, err := entries.Next()
		if err != nil || entry == nil || entry.Tag == dwarf.TagCompileUnit {
			return calls
		}
		if entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := d.Ranges(entry) // an entry with unreadable ranges contains no address
		if slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			calls = append(calls, entry)
		}
	}
}
