package irtest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/compiler/ir"
)

// Parse reads a module without verifying it.
func Parse(text string) (*ir.Module, error) {
	m, _, err := parse(text)
	return m, err
}

// syntaxError is the panic that carries an error out of the parser.
type syntaxError string

func fail(format string, args ...any) { panic(syntaxError(fmt.Sprintf(format, args...))) }

var token = regexp.MustCompile(`"(?:\\.|[^"\\])*"|;.*|->|[\w%&<>.+-]+|\S`)

type parser struct {
	tokens  []string // the rest of the line
	module  *ir.Module
	funcs   map[string]*ir.Func
	globals map[string]*ir.Global
	global  *ir.Global // the last that was declared

	// The function being read.
	f     *ir.Func
	block *ir.Block
	names Names
	slots map[string]*ir.Slot
}

func parse(text string) (m *ir.Module, names Names, err error) {
	p := &parser{module: &ir.Module{}, funcs: map[string]*ir.Func{}, globals: map[string]*ir.Global{}}
	var line string
	defer func() {
		switch r := recover().(type) {
		case nil:
		case syntaxError:
			err = fmt.Errorf("%s: %s", strings.TrimSpace(line), r)
		default:
			panic(r)
		}
	}()
	for line = range strings.Lines(text) {
		p.tokens = token.FindAllString(line, -1)
		if last := len(p.tokens) - 1; last >= 0 && p.tokens[last][0] == ';' {
			p.tokens = p.tokens[:last]
		}
		if len(p.tokens) > 0 {
			p.line()
		}
		if len(p.tokens) > 0 {
			fail("%s is left over", p.peek())
		}
	}
	return p.module, p.names, nil
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) next() string {
	word := p.peek()
	if word == "" {
		fail("the line ends too soon")
	}
	p.tokens = p.tokens[1:]
	return word
}

// accept takes the next token if it is word.
func (p *parser) accept(word string) bool {
	if p.peek() != word {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(word string) {
	if got := p.next(); got != word {
		fail("%s stands where %s is expected", got, word)
	}
}

// parenthesized reads an optional list.
func (p *parser) parenthesized(item func()) {
	if !p.accept("(") {
		return
	}
	for !p.accept(")") {
		item()
		p.accept(",")
	}
}

func number(word string) uint64 {
	if n, err := strconv.ParseInt(word, 0, 64); err == nil {
		return uint64(n)
	}
	n, err := strconv.ParseUint(word, 0, 64)
	if err != nil {
		fail("%s is not a number", word)
	}
	return n
}

func unquote(word string) string {
	text, err := strconv.Unquote(word)
	if err != nil {
		fail("%s is not a string", word)
	}
	return text
}

// named returns the value up to last that prints as word.
func named[T interface {
	~uint8 | ~uint64
	fmt.Stringer
}](word string, last T) T {
	for candidate := T(0); candidate <= last; candidate++ {
		if candidate.String() == word {
			return candidate
		}
	}
	fail("%s is no %T", word, last)
	return 0
}

// fields says where each attribute of a declaration goes.
type fields struct {
	flags   map[string]*bool
	numbers map[string]*uint64
	texts   map[string]*string
}

func (p *parser) attributes(f fields) {
	for len(p.tokens) > 0 {
		switch name := p.next(); {
		case f.flags[name] != nil:
			*f.flags[name] = true
		case f.numbers[name] != nil:
			p.expect("=")
			*f.numbers[name] = number(p.next())
		case f.texts[name] != nil:
			p.expect("=")
			*f.texts[name] = unquote(p.next())
		default:
			fail("%s is no attribute of this line", name)
		}
	}
}

// lookUp returns what has a name, and makes it at the first mention, which may come before its definition.
func lookUp[T ir.Func | ir.Global | ir.Block | ir.Value](known map[string]*T, name string) *T {
	if known[name] == nil {
		known[name] = new(T)
	}
	return known[name]
}

func (p *parser) function(name string) *ir.Func {
	f := lookUp(p.funcs, name)
	f.ID = int(number(strings.TrimPrefix(name, "f")))
	return f
}

// variable returns the global gN, or the work-group variable lN at offset N.
func (p *parser) variable(name string) *ir.Global {
	g := lookUp(p.globals, name)
	if offset, isLocal := strings.CutPrefix(name, "l"); isLocal {
		g.Offset = number(offset)
	} else {
		g.ID = int(number(strings.TrimPrefix(name, "g")))
	}
	return g
}

func (p *parser) line() {
	m := p.module
	if p.tokens[len(p.tokens)-1] == ":" {
		p.label()
		return
	}
	switch word := p.next(); word {
	case "module":
		p.attributes(fields{
			flags:   map[string]*bool{"zero_local": &m.ZeroLocal, "checked": &m.Checked},
			numbers: map[string]*uint64{"local_size": &m.LocalSize},
		})
	case "global":
		m.Globals = append(m.Globals, p.declareVariable())
	case "local":
		m.Locals = append(m.Locals, p.declareVariable())
	case "chunk":
		p.chunk()
	case "export":
		m.Exports = append(m.Exports, p.variable(p.next()))
	case "structor":
		m.Structors = append(m.Structors, p.function(p.next()))
	case "kernel":
		p.kernel()
	case "func":
		p.startFunction()
	case "slot":
		p.slot()
	default:
		p.statement(word)
	}
}

func (p *parser) declareVariable() *ir.Global {
	g := p.variable(p.next())
	p.attributes(fields{
		flags:   map[string]*bool{"constant": &g.Constant, "read_only": &g.ReadOnly},
		numbers: map[string]*uint64{"size": &g.Size, "align": &g.Align},
		texts:   map[string]*string{"name": &g.Name, "extern": &g.Extern},
	})
	p.global = g
	return g
}

func (p *parser) chunk() {
	if p.global == nil {
		fail("it is outside a global")
	}
	c := ir.Chunk{Offset: number(p.next())}
	if strings.HasPrefix(p.peek(), "&") {
		c.Address = p.operand()
	} else {
		c.Bytes = []byte(unquote(p.next()))
	}
	p.global.Chunks = append(p.global.Chunks, c)
}

func (p *parser) kernel() {
	k := &ir.Kernel{Name: unquote(p.next()), SubgroupSize: 1}
	k.Func = p.function(p.next())
	p.parenthesized(func() {
		kind := named(p.next(), ir.ArgLocal)
		k.Args = append(k.Args, ir.Arg{Kind: kind, Offset: number(p.next())})
	})
	for _, s := range []ir.Schedule{ir.InRounds, ir.InSubgroups, ir.WholeGroup} {
		if p.accept(s.String()) {
			k.Schedule = s
		}
	}
	p.attributes(fields{
		flags: map[string]*bool{
			"reshapable": &k.Reshapable,
			"flat":       &k.Flat, "any_id": &k.TakesAnyID, "transposed": &k.Transposed, "once": &k.Once, "constructs": &k.Constructs,
		},
		numbers: map[string]*uint64{
			"frame": &k.FrameSize, "fuse": &k.Fuse, "subgroup": &k.SubgroupSize, "fallback": &k.Fallback,
			"size_x": &k.GroupSize[0], "size_y": &k.GroupSize[1], "size_z": &k.GroupSize[2],
		},
	})
	p.module.Kernels = append(p.module.Kernels, k)
}

func (p *parser) startFunction() {
	f := p.function(p.next())
	if p.accept("->") {
		f.Results = p.types()
	}
	p.attributes(fields{
		flags:   map[string]*bool{"supplied": &f.Supplied},
		numbers: map[string]*uint64{"lanes": &f.Lanes},
		texts:   map[string]*string{"name": &f.Name},
	})
	p.module.Funcs = append(p.module.Funcs, f)
	p.f = f
	p.block = nil
	p.names = Names{map[string]*ir.Value{}, map[string]*ir.Block{}}
	p.slots = map[string]*ir.Slot{}
}

func (p *parser) slot() {
	if p.f == nil {
		fail("it is outside a function")
	}
	s := p.f.NewSlot(0, 0).Slot
	p.slots[p.next()] = s
	p.attributes(fields{
		numbers: map[string]*uint64{"size": &s.Size, "align": &s.Align},
		texts:   map[string]*string{"name": &s.Name},
		flags:   map[string]*bool{"shared": &s.Shared},
	})
}
