package testcase

import (
	"slices"
	"strconv"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

func parse(path string, data []byte) (*Case, error) {
	doc, err := parseDocument(path, data)
	if err != nil {
		return nil, err
	}
	c := &Case{doc: doc, buffers: map[string]int{}, types: values.Types{}}
	r := &reader{document: doc}
	// The version is checked first, as a later one may have other keys.
	if n := doc.root.byKey["version"]; n == nil {
		r.fail(doc.root, "not a test case: it lacks the line version = %d", version)
	} else if got := r.count(n); got != version {
		r.fail(n, "format version %d; this release reads version %d", got, version)
	}
	top := r.fields(doc.root,
		"version", "images", "each_image", "libraries", "compile_flags", "check", "strict", "subgroup_size", "timeout",
		"output", "output_any_order", "error", "types", "buffers", "launch", "expect")
	for _, path := range r.paths(top["images"]) {
		c.job.Images = append(c.job.Images, job.Image{Path: path, Index: job.Any})
	}
	c.eachImage = r.paths(top["each_image"])
	c.job.Libraries = r.paths(top["libraries"])
	if len(c.job.Images)+len(c.eachImage) == 0 {
		r.fail(doc.root, "images is missing or empty")
	}
	if n := top["timeout"]; n != nil {
		limit, err := time.ParseDuration(r.string(n))
		c.Timeout = &limit
		if err != nil || limit < 0 {
			r.fail(n, `timeout: expected a duration such as "500ms" or "10s"`)
		}
	}
	c.job.Check = r.bool(top["check"])
	c.job.Strict = r.bool(top["strict"])
	if n := top["subgroup_size"]; n != nil {
		size, err := settings.ParseSubgroupSize(strconv.FormatUint(r.count(n), 10))
		r.check(n, err)
		c.job.SubgroupSize = size
	}
	c.CompileFlags = r.flags(top["compile_flags"])
	c.anyOrder = r.bool(top["output_any_order"])
	// These two are kept as nodes, for their positions. They are read here only to check their types.
	c.output = top["output"]
	c.error = top["error"]
	r.string(c.output)
	r.name(c.error)
	c.readTypes(r, top["types"])
	c.readBuffers(r, top["buffers"])
	for _, n := range r.tables(top["launch"]) {
		c.readLaunch(r, n)
	}
	if len(c.buffers) > 0 && len(c.job.Launches) == 0 {
		r.fail(top["buffers"], "buffers, but no [[launch]] to use them")
	}
	for _, n := range r.tables(top["expect"]) {
		c.readExpect(r, n)
	}
	if r.err != nil {
		return nil, r.err
	}
	return c, nil
}

// flags reads a list of arguments, or one string that is split into words as a shell would split it.
func (r *reader) flags(n *node) (flags []string) {
	if n != nil && n.kind == unstable.String {
		flags, err := shellquote.Split(n.text)
		r.check(n, err)
		return flags
	}
	for _, item := range list(n) {
		flags = append(flags, r.name(item))
	}
	return flags
}

// readTypes reads the named structures. Each may use those before it.
func (c *Case) readTypes(r *reader, types *node) {
	if !r.is(types, "a table", unstable.Table) {
		return
	}
	for _, n := range types.items {
		if r.is(n, `a string such as "{x: f32, id: i32}"`, unstable.String) {
			r.check(n, c.types.Define(n.key, n.text))
		}
	}
}

func (c *Case) spec(r *reader, n *node) values.Spec {
	spec, err := values.ParseSpec(r.string(n), c.types)
	r.check(n, err)
	spec.File.Path = r.resolve(spec.File.Path)
	return spec
}

func (c *Case) readBuffers(r *reader, buffers *node) {
	if !r.is(buffers, "a table", unstable.Table) {
		return
	}
	for _, n := range buffers.items {
		spec := c.spec(r, n)
		switch {
		case !job.IsBufferName(n.key):
			r.fail(n, "%.40q can't name a buffer; use letters, digits, _ and -", n.key)
		case spec.Kind != values.Buffer:
			r.fail(n, `%.40s: expected a buffer, such as "i32[16]" or "f32[]=1,2,3"`, n.key)
		}
		arg := c.job.Pass(job.Buffer{Name: n.key, Spec: spec, Read: true})
		c.buffers[n.key] = arg.Buffer
	}
}

func (c *Case) readLaunch(r *reader, n *node) {
	f := r.fields(n, "kernel", "image", "groups", "group_size", "args")
	l := job.Launch{Kernel: c.symbol(r, n, "kernel"), Groups: r.dim(f["groups"]), GroupSize: r.dim(f["group_size"])}
	for i, arg := range list(f["args"]) {
		if !r.is(arg, `a string such as "i32=5", or a buffer's name`, unstable.String) {
			return
		}
		if job.IsBufferName(arg.text) {
			l.Args = append(l.Args, job.Arg{Spec: values.Spec{Kind: values.Buffer}, Buffer: c.buffer(r, arg)})
		} else {
			l.Args = append(l.Args, c.job.Pass(job.Buffer{Name: "arg" + strconv.Itoa(i), Spec: c.spec(r, arg)}))
		}
	}
	c.job.Launches = append(c.job.Launches, l)
}

// buffer returns the index of the named buffer in the job.
func (c *Case) buffer(r *reader, name *node) int {
	index, ok := c.buffers[r.name(name)]
	if !ok {
		r.fail(name, "no buffer %.40q in [buffers]", name.text)
	}
	return index
}

// symbol reads the kernel or the global that a table names under key.
func (c *Case) symbol(r *reader, n *node, key string) job.Symbol {
	image := n.byKey["image"]
	s := job.Symbol{Name: r.name(r.required(n, key)), Image: r.resolve(r.name(image)), Where: r.where(n)}
	if image != nil && !slices.ContainsFunc(c.job.Images, func(i job.Image) bool { return i.Path == s.Image }) {
		r.fail(image, "image: %.100q is not one of images", image.text)
	}
	return s
}

func (r *reader) dim(n *node) (extents [3]int) {
	if n == nil {
		return extents
	}
	var fields []string
	for _, item := range list(n) {
		fields = append(fields, strconv.FormatUint(r.count(item), 10))
	}
	extents, err := values.ParseDim(fields)
	r.check(n, err)
	return extents
}

func (c *Case) readExpect(r *reader, n *node) {
	e := expect{at: n}
	known := []string{"values", "file", "format", "tolerance", "relative_tolerance", "ulps"}
	if name := n.byKey["buffer"]; name != nil {
		r.fields(n, append([]string{"buffer"}, known...)...)
		e.slot = slot{buffer: true, index: c.buffer(r, name)}
		if r.err == nil {
			e.want.Type = c.job.Buffers[e.slot.index].Type
		}
	} else {
		r.fields(n, append([]string{"buffer", "global", "image", "type", "after"}, known...)...)
		w := c.readWatch(r, n)
		e.slot = slot{buffer: false, index: len(c.job.Watches)}
		e.want.Type = w.Type
		c.job.Watches = append(c.job.Watches, w)
	}
	f := n.byKey
	format, err := values.ParseFormat(r.name(f["format"]))
	r.check(f["format"], err)
	e.file = values.File{Path: r.resolve(r.name(f["file"])), Format: format}
	e.tolerance = values.Tolerance{
		Absolute: r.bound(f["tolerance"]),
		Relative: r.bound(f["relative_tolerance"]),
		ULPs:     r.count(f["ulps"]),
	}
	switch {
	case r.err != nil:
		return
	case f["file"] != nil && f["values"] != nil:
		r.fail(f["file"], "both values and file; expected one")
	case f["format"] != nil && f["file"] == nil:
		r.fail(f["format"], "format, but no file")
	case e.tolerance != values.Tolerance{} && !e.want.Type.HasFloat():
		r.fail(n, "a tolerance is for floats, not %v", e.want.Type)
	}
	e.want.Data = r.listed(f["values"], e.want.Type)
	c.expects = append(c.expects, e)
}

func (c *Case) readWatch(r *reader, n *node) (w job.Watch) {
	if n.byKey["global"] == nil {
		r.fail(n, "buffer or global is missing")
	}
	w.Global = c.symbol(r, n, "global")
	if t := r.required(n, "type"); t != nil {
		var err error
		w.Type, err = values.ParseType(r.string(t), c.types)
		r.check(t, err)
	}
	after := r.required(n, "after")
	w.After = job.Stage(r.string(after))
	switch {
	case after == nil:
	case !slices.Contains([]job.Stage{job.Init, job.Kernel, job.Fini}, w.After):
		r.fail(after, `after: expected "init", "kernel" or "fini"`)
	case w.After == job.Kernel && len(c.job.Launches) == 0:
		r.fail(after, "after: there is no [[launch]]")
	}
	return w
}
