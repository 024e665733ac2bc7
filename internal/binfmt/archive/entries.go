package archive

import (
	"slices"
	"strconv"
	"strings"
)

// A member's header is text in fields of fixed width, padded with spaces.
const (
	nameEnd    = 16
	sizeStart  = 48
	sizeEnd    = 58
	headerSize = 60
	headerEnd  = "`\n"

	nameTable   = "//"
	maxNameSize = 4096 // PATH_MAX
)

var (
	gnuTables = []string{"/", "/SYM64/", nameTable}
	bsdTables = []string{"__.SYMDEF", "__.SYMDEF SORTED", "__.SYMDEF_64", "__.SYMDEF_64 SORTED"}
)

// entry is a member as its archive records it. In a thin archive it has no Data.
type entry struct {
	Member
	offset int // of its header
	// origin is nonzero if a thin archive's member is inside another archive. Name is then the path of that
	// archive, and origin is the member's offset in it.
	origin int
}

func readEntries(data []byte) ([]entry, error) {
	var entries []entry
	var longNames string
	for at := len(magic); at < len(data); {
		field, body, err := readRecord(data, at)
		if err != nil {
			return nil, err
		}
		if field == nameTable {
			longNames = string(body)
		}
		if !slices.Contains(gnuTables, field) {
			e := entry{Member: Member{Data: body}, offset: at}
			if !e.decodeName(field, longNames) {
				return nil, invalidf("damaged archive: the name %q at byte %d leads nowhere", field, at)
			}
			if !slices.Contains(bsdTables, e.Name) {
				entries = append(entries, e)
			}
		}
		at += headerSize + len(body) + len(body)%2
	}
	return entries, nil
}

// readRecord returns the name field of the header at an offset, and the member's bytes that follow it.
func readRecord(data []byte, at int) (field string, body []byte, err error) {
	if len(data)-at < headerSize {
		return "", nil, invalidf("truncated archive: the header at byte %d takes %d bytes, but %d remain", at, headerSize, len(data)-at)
	}
	header, rest := string(data[at:at+headerSize]), data[at+headerSize:]
	field = strings.TrimRight(header[:nameEnd], " ")
	size, ok := decimal(header[sizeStart:sizeEnd])
	switch {
	case !ok || header[sizeEnd:] != headerEnd:
		return "", nil, invalidf("damaged archive: no header at byte %d", at)
	case IsThin(data) && !slices.Contains(gnuTables, field):
		return field, nil, nil
	case size > len(rest):
		return "", nil, invalidf("truncated archive: the member at byte %d takes %d bytes, but %d remain", at, size, len(rest))
	}
	return field, rest[:size:size], nil
}

// decodeName sets the entry's name from the name field of its header, and reports whether it found one.
//
//	a.o/     GNU: the name itself
//	/12      GNU: the name is at offset 12 of the name table
//	/12:68   GNU, thin: the member at offset 68 of the archive with that name
//	a.o      BSD: the name itself
//	#1/20    BSD: the name is the member's first 20 bytes
func (e *entry) decodeName(field, longNames string) bool {
	switch {
	case strings.HasPrefix(field, "/"):
		return e.decodeGNUName(field[len("/"):], longNames)
	case strings.HasPrefix(field, "#1/") && field != "#1/":
		size, ok := decimal(field[len("#1/"):])
		if !ok || size > min(len(e.Data), maxNameSize) {
			return false
		}
		e.Name = strings.TrimRight(string(e.Data[:size]), "\x00")
		e.Data = e.Data[size:]
	default:
		e.Name = strings.TrimSuffix(field, "/")
	}
	return e.Name != ""
}

func (e *entry) decodeGNUName(reference, longNames string) bool {
	// GNU ar can leave the slash of a 15-byte name at the end of the field.
	reference = strings.TrimSuffix(reference, "/")
	start, origin, nested := strings.Cut(reference, ":")
	at, ok := decimal(start)
	if ok && nested {
		e.origin, ok = decimal(origin)
	}
	if !ok || at >= len(longNames) {
		return false
	}
	name, _, ended := strings.Cut(longNames[at:min(at+maxNameSize, len(longNames))], "\n")
	e.Name = strings.TrimSuffix(name, "/")
	return ended && e.Name != ""
}

func decimal(field string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimRight(field, " "), 10, strconv.IntSize-1)
	return int(n), err == nil
}
