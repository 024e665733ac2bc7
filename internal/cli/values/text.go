package values

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads and writes numbers in text. Spreadsheets write numbers in the user's locale, so some files
// have two readings: "1,5" is one number or two, and "1.234" may be over a thousand. Such a file is refused,
// unless another of its cells or the user's choice of format settles the matter.

var (
	startsAsNumber = regexp.MustCompile(`^[-+]?[.,]?\d`)
	// mayBeGrouped matches a number whose mark may separate thousands.
	mayBeGrouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	// commaNumber matches a number that may have a decimal comma.
	commaNumber = regexp.MustCompile(`^[-+]?\d+(,\d+)?([eE][-+]?\d+)?$`)
	// decimalNumber captures the digits after the point, and the exponent.
	decimalNumber = regexp.MustCompile(`^[-+]?\d+(?:\.(\d*))?(?:[eE]([-+]?\d{1,3}))?$`)
	numericText   = regexp.MustCompile(`^(\x{FEFF}?[\pL"#].*\n)?[-+.,;"\deE\s]*\d[,;\s][-+.,;"\deE\s]*$`)
)

const giveDecimalMark = "give the format " + DecimalPoint + " or " + DecimalComma + ", as in TYPE[]=" + DecimalPoint + "@FILE"

// looksLikeNumbers reports whether a file starts with numbers in text, perhaps after a header.
func looksLikeNumbers(data []byte) bool { return numericText.Match(data[:min(len(data), 4096)]) }

// readText reads a table's numbers row by row. For a structure, each row is one value.
func readText(t Type, data []byte, format Format, suffix string) (Array, error) {
	text, err := decodeText(data)
	if err != nil {
		return Array{}, err
	}
	cells, err := splitTable(text, format == DecimalComma, suffix != ".csv" && suffix != ".tsv")
	if err != nil {
		return Array{}, err
	}
	if format == Text && cells.mayBeOneColumn(t) {
		r := cells.rows[slices.IndexFunc(cells.rows, func(r row) bool { return len(r.cells) == 2 })]
		return Array{}, fmt.Errorf("line %d: %.40q may be one number or two; %s", r.line, strings.Join(r.cells, ","), giveDecimalMark)
	}
	if err := cells.checkGaps(); err != nil {
		return Array{}, err
	}
	if t.Class == Structure {
		return cells.structures(t, format)
	}
	return cells.numbers(t, format)
}

// mayBeOneColumn reports whether a table of two columns may be one column of numbers with decimal commas.
func (t *table) mayBeOneColumn(of Type) bool {
	fields, _ := of.extent()
	hasTwoNames := len(t.header) == 2 && !strings.Contains(t.lines[t.headerLine-1], ", ") // unlike "mass, in kg"
	if t.separator != ',' || t.declared || hasTwoNames || fields > 1 {
		return false
	}
	doubtful := false
	for _, r := range t.rows {
		if !commaNumber.MatchString(strings.TrimSpace(t.lines[r.line-1])) {
			return false
		}
		if len(r.cells) == 2 && (of.HasFloat() || strings.HasPrefix(r.cells[1], "00")) { // an integer may be shown as 7,00
			doubtful = true
		}
	}
	return doubtful
}

// decimalMark returns DecimalPoint or DecimalComma. Unless the user has given
// one as the format, the first number in those columns that can be read only one way decides.
func (t *table) decimalMark(format Format, columns []int) (Format, error) {
	if format != Text {
		return format, nil
	}
	var doubt error
	for _, r := range t.rows {
		for _, column := range columns {
			if column >= len(r.cells) {
				continue
			}
			cell := r.cells[column]
			comma, point := strings.Contains(cell, ","), strings.Contains(cell, ".")
			switch {
			case comma == point || !startsAsNumber.MatchString(cell):
			case !mayBeGrouped.MatchString(cell) && comma:
				return DecimalComma, nil
			case !mayBeGrouped.MatchString(cell):
				return DecimalPoint, nil
			case doubt == nil && (comma || t.separator != ' ' || t.width() == 1): // no spreadsheet separates columns by spaces
				doubt = fmt.Errorf("line %d: the mark in %q may be decimal or separate thousands; if it is decimal, %s",
					r.line, cell, giveDecimalMark)
			}
		}
	}
	return DecimalPoint, doubt
}

func (t *table) numbers(of Type, format Format) (Array, error) {
	columns := make([]int, t.width())
	for i := range columns {
		columns[i] = i
	}
	mark, err := t.decimalMark(format, columns)
	if err != nil {
		return Array{}, err
	}
	if t.header != nil && (t.width() > 1 || t.separator != ' ') { // with spaces, one column's name may be several words
		if len(t.header) != t.width() {
			return Array{}, fmt.Errorf("the header names %d columns, but line %d has %d values", len(t.header), t.rows[0].line, t.width())
		}
		if i := slices.Index(t.header, ""); i >= 0 {
			return Array{}, fmt.Errorf("column %d has no name, so it may number the rows; remove it or name it", i+1)
		}
	}
	count := (len(t.rows)-1)*t.width() + len(t.rows[len(t.rows)-1].cells)
	a, err := newArray(of, count, nil)
	if err != nil {
		return a, err
	}
	if len(t.rows) > 1 && t.width() > 1 && count%t.width() == 0 {
		a.Shape = []int{len(t.rows), t.width()}
	}
	f := &Field{Type: of}
	for i, r := range t.rows {
		for column := range r.cells {
			bits, err := r.parse(column, of, mark)
			if err != nil {
				return Array{}, err
			}
			a.set(i*t.width()+column, f, bits)
		}
	}
	return a, nil
}

func (t *table) structures(of Type, format Format) (Array, error) {
	fields := of.Fields()
	columns, err := t.columnsOf(fields)
	if err != nil {
		return Array{}, err
	}
	mark, err := t.decimalMark(format, columns)
	if err != nil {
		return Array{}, err
	}
	a, err := newArray(of, len(t.rows), nil)
	if err != nil {
		return a, err
	}
	for i, r := range t.rows {
		if want := max(len(t.header), len(fields)); len(r.cells) != want {
			return Array{}, fmt.Errorf("line %d has %d values; expected %d for each %.60v", r.line, len(r.cells), want, of)
		}
		for k := range fields {
			bits, err := r.parse(columns[k], fields[k].Type, mark)
			if err != nil {
				return Array{}, fmt.Errorf("%w, for member %s", err, fields[k].Name)
			}
			a.set(i, &fields[k], bits)
		}
	}
	return a, nil
}

// columnsOf returns the column of each field: the one with its name or, with no header, the one in its position.
func (t *table) columnsOf(fields []Field) ([]int, error) {
	named, anyCase := map[string][]int{}, map[string][]int{}
	for column, name := range t.header {
		named[name] = append(named[name], column)
		anyCase[strings.ToLower(name)] = append(anyCase[strings.ToLower(name)], column)
	}
	columns := make([]int, len(fields))
	taken := map[int]bool{}
	for k, f := range fields {
		found := named[f.Name]
		if found == nil {
			found = anyCase[strings.ToLower(f.Name)]
		}
		switch {
		case t.header == nil:
			columns[k] = k
		case len(found) == 1 && !taken[found[0]]:
			columns[k] = found[0]
			taken[found[0]] = true
		default:
			return nil, fmt.Errorf("expected one column named %s, but the header is %.200q", f.Name, strings.Join(t.header, ", "))
		}
	}
	return columns, nil
}

// parse reads the number in one of a row's cells.
func (r row) parse(column int, t Type, mark Format) (uint64, error) {
	cell := r.cells[column]
	fail := func(err error) (uint64, error) { return 0, fmt.Errorf("line %d, column %d: %w", r.line, column+1, err) }
	text := cell
	switch {
	case cell == "":
		return fail(fmt.Errorf("the cell is empty; expected a value of type %v", t))
	case mark == DecimalComma && strings.Contains(cell, "."):
		return fail(fmt.Errorf("%.40q has a point, but the decimal mark is a comma; save the numbers without thousands separators", cell))
	case mark == DecimalComma && strings.Count(cell, ",") == 1:
		text = strings.Replace(cell, ",", ".", 1)
	}
	if !t.Float() && strings.ContainsAny(text, ".eE") {
		text = asInteger(text)
	}
	bits, err := t.parse(text)
	if err != nil {
		return fail(err)
	}
	return bits, nil
}

// asInteger respells a whole number such as 3.000e+00, which is how numpy.savetxt writes integers. It returns any
// other text unchanged. That includes 1.23457E+11, which is how a spreadsheet writes an integer after losing digits.
func asInteger(text string) string {
	parts := decimalNumber.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	if exponent, _ := strconv.Atoi(parts[2]); parts[1] != "" && exponent > len(parts[1]) {
		return text
	}
	if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
		return exact.Num().String()
	}
	return text
}

// encodeText writes a line for each structure, after a header, or for each row of the array's shape.
func encodeText(a Array, format Format, suffix string) []byte {
	separator := ","
	switch {
	case suffix == ".tsv":
		separator = "\t"
	case suffix != ".csv":
		separator = " "
	case format == DecimalComma:
		separator = ";"
	}
	var out bytes.Buffer
	fields := a.Type.Fields()
	width := len(fields)
	written := 0
	write := func(cell string) {
		out.WriteString(cell)
		written++
		if written%width == 0 {
			out.WriteByte('\n')
		} else {
			out.WriteString(separator)
		}
	}
	switch {
	case a.Type.Class == Structure:
		for _, f := range fields {
			write(f.Name)
		}
	case len(a.Shape) > 1:
		width = a.Shape[len(a.Shape)-1]
	}
	for i := range a.Len() {
		for k := range fields {
			write(cellOf(a.at(i, &fields[k]), format))
		}
	}
	return out.Bytes()
}

// cellOf spells a number so that it has only one reading. A float always has a decimal mark, and never just three digits after it.
func cellOf(n number, format Format) string {
	cell := n.String()
	switch {
	case mayBeGrouped.MatchString(cell):
		cell += "0"
	case n.typ().Float() && !strings.ContainsAny(cell, ".NI"):
		mantissa, _, _ := strings.Cut(cell, "e")
		cell = mantissa + ".0" + cell[len(mantissa):]
	}
	if format == DecimalComma {
		return strings.Replace(cell, ".", ",", 1)
	}
	return cell
}
