package values

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// table is a text file, split into cells. Every row has the same number of them,
// except that the last row of a list that is separated by spaces may be shorter.
type table struct {
	separator  rune
	declared   bool     // the file names its separator, in Excel's line "sep=;"
	header     []string // or nil
	headerLine int
	rows       []row
	lines      []string // the whole text
}

type row struct {
	line  int
	cells []string
}

var (
	separatorLine = regexp.MustCompile(`^"?sep=([,;\t|])"?[ ,;]*\n`)
	// A comment needs a space after its "#", because a spreadsheet writes a failed formula as "#N/A".
	commentLine = regexp.MustCompile(`(?m)^#( .*)?$`)
	quotedCell  = regexp.MustCompile(`"[^"]*"`)
	// A column's name starts with a letter, and is not one of the words that may stand for a value.
	columnName = regexp.MustCompile(`^[\pL_\x{FFFD}]`)
	valueWord  = regexp.MustCompile(`^(?i:nan|inf|infinity|n/?a|null|none|true|false|err:\d+)$`)
)

func decodeText(data []byte) (string, error) {
	if len(data) > maxTextSize {
		return "", fmt.Errorf("%d bytes of text are over the limit of %d; save the values as .npy", len(data), maxTextSize)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		err = errors.New("it is not text; expected UTF-8, or UTF-16 with a byte-order mark")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

// splitTable splits a text into cells. commaIsDecimal says that the user has named the comma as the decimal mark.
// spaces says whether they may separate values; in a spreadsheet's file they would only group a number's digits.
func splitTable(text string, commaIsDecimal, spaces bool) (*table, error) {
	t := &table{}
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		t.separator = rune(match[1][0])
		t.declared = true
		text = "#\n" + text[len(match[0]):]
	}
	t.lines = strings.Split(text, "\n")
	if strings.Contains(text, "#") {
		text = commentLine.ReplaceAllString(text, "")
	}
	if !t.declared {
		t.separator = separatorOf(text, commaIsDecimal)
	}
	if t.separator == ' ' && !spaces { // it has one column
		t.separator = '\t'
	}
	if err := t.readRows(text); err != nil {
		return nil, err
	}
	if len(t.rows) > 0 && isHeader(t.rows[0].cells) {
		t.header = t.rows[0].cells
		t.headerLine = t.rows[0].line
		t.rows = t.rows[1:]
	}
	if len(t.rows) == 0 {
		return nil, errors.New("it holds no numbers")
	}
	t.dropEmptyColumns()
	return t, nil
}

// separatorOf returns the first of semicolon, tab and comma that is outside quotes both in the first line and below it.
// Failing that it returns whichever occurs first, or else a space.
func separatorOf(text string, commaIsDecimal bool) rune {
	const sample = 1 << 16
	text = strings.TrimLeft(text, " \n")
	text = text[:min(len(text), sample)]
	unquoted := quotedCell.ReplaceAllString(text, "0")
	candidates := ";\t,"
	if commaIsDecimal && !strings.Contains(text, `"`) { // with commas as separators too, such numbers would be in quotes
		candidates = ";\t"
	}
	first, rest, _ := strings.Cut(unquoted, "\n")
	for _, separator := range candidates {
		inRest := strings.TrimSpace(rest) == "" || strings.ContainsRune(rest, separator)
		isPadding := separator == '\t' && strings.Contains(first, ",\t")
		if strings.ContainsRune(first, separator) && inRest && !isPadding {
			return separator
		}
	}
	if i := strings.IndexAny(unquoted, candidates); i >= 0 {
		return rune(unquoted[i])
	}
	return ' '
}

// readRows reads the rows that are not empty.
func (t *table) readRows(text string) error {
	if t.separator == ' ' {
		text = strings.ReplaceAll(text, "\t", " ")
	}
	in := csv.NewReader(strings.NewReader(text))
	in.Comma = t.separator
	in.FieldsPerRecord = -1
	for {
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if t.separator == ' ' {
			cells = slices.DeleteFunc(cells, isEmpty)
		}
		if line, _ := in.FieldPos(0); slices.ContainsFunc(cells, isFilled) {
			t.rows = append(t.rows, row{line, cells})
		}
	}
}

func isEmpty(cell string) bool  { return cell == "" }
func isFilled(cell string) bool { return cell != "" }

// isHeader reports whether a row names columns. No cell may be a number, and the first name must be clearly one.
func isHeader(cells []string) bool {
	first := slices.IndexFunc(cells, isFilled)
	if first < 0 || !columnName.MatchString(cells[first]) {
		return false
	}
	return !slices.ContainsFunc(cells, func(cell string) bool { return valueWord.MatchString(cell) || startsAsNumber.MatchString(cell) })
}

// dropEmptyColumns removes the columns at the end that have neither a name nor any value, as after a trailing comma.
func (t *table) dropEmptyColumns() {
	filled := func(cells []string) int {
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		return len(cells)
	}
	t.header = t.header[:filled(t.header)]
	width := len(t.header)
	for _, r := range t.rows {
		width = max(width, filled(r.cells))
	}
	for i, r := range t.rows {
		t.rows[i].cells = r.cells[:min(width, len(r.cells))]
	}
}

func (t *table) width() int { return len(t.rows[0].cells) }

// checkGaps refuses a table in which a value may be missing, as the values after it would move up.
func (t *table) checkGaps() error {
	previous := t.headerLine
	for i, r := range t.rows {
		endsList := t.separator == ' ' && t.header == nil && i+1 == len(t.rows) && len(r.cells) < t.width()
		if len(r.cells) != t.width() && !endsList {
			return fmt.Errorf("line %d has %d values, but line %d has %d", r.line, len(r.cells), previous, t.width())
		}
		for line := previous + 1; line < r.line && t.width() == 1; line++ {
			if !commentLine.MatchString(t.lines[line-1]) {
				return fmt.Errorf("line %d is empty, in a column of numbers; give it a value or remove it", line)
			}
		}
		previous = r.line
	}
	return nil
}
