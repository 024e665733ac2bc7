package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/prepare"
)

type inspectReport struct {
	File   string       `json:"file"`
	Images []imageEntry `json:"images"`
	outcome
}

// imageEntry describes one image. A list is null if the image doesn't say, and empty if the image has none.
type imageEntry struct {
	Format         image.Format  `json:"format"`
	Description    string        `json:"description"`
	Size           int           `json:"size"`
	Containers     []string      `json:"containers"`
	Triple         string        `json:"triple"`
	Arch           string        `json:"arch"`
	CompileOptions string        `json:"compile_options"`
	LinkOptions    string        `json:"link_options"`
	Kernels        []kernelEntry `json:"kernels"`
	Globals        []globalEntry `json:"globals"`
	Imports        []symbol      `json:"imports"`
	Constructors   []callEntry   `json:"constructors"`
	Destructors    []callEntry   `json:"destructors"`
}

type symbol struct {
	Name      string `json:"name"`
	Demangled string `json:"demangled"`
}

func symbolOf(name string) symbol { return symbol{name, elfscan.Demangle(name)} }

type kernelEntry struct {
	symbol
	Params []paramEntry `json:"params"`
}

type paramEntry struct {
	Name     string          `json:"name,omitempty"`
	Type     string          `json:"type"`
	Kind     image.ParamKind `json:"kind"`
	Size     int             `json:"size"`
	Declared string          `json:"declared,omitempty"`
}

type globalEntry struct {
	symbol
	Type string `json:"type,omitempty"`
	Size int    `json:"size"`
}

type callEntry struct {
	Function string `json:"function"`
	Priority uint16 `json:"priority"`
	Symbol   string `json:"symbol"`
}

func (a *app) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect IMAGE",
		Short: "Show an image's kernels, globals, imports, constructors and destructors",
		Long:  "Show what a file's device images hold. This needs no device and runs none of their code.",
		Args:  oneImage,
		RunE: func(_ *cobra.Command, args []string) error {
			r := &inspectReport{File: args[0], Images: []imageEntry{}}
			return a.finish(r, r.fill(a.logger()))
		},
	}
}

func (r *inspectReport) fill(log *zap.Logger) error {
	images, err := image.ReadFile(r.File)
	if err != nil {
		return err
	}
	log.Debug("read file", zap.String("path", r.File), zap.Int("images", len(images)))
	for _, img := range images {
		e, err := describe(img)
		if err != nil {
			return fmt.Errorf("%s: %w", r.File, err)
		}
		r.Images = append(r.Images, e)
	}
	return nil
}

func describe(img *image.Image) (e imageEntry, err error) {
	e = imageEntry{
		Format:         img.Format,
		Description:    img.Description,
		Size:           len(img.Data),
		Containers:     append([]string{}, img.Containers...),
		Triple:         img.Triple,
		Arch:           img.Arch,
		CompileOptions: img.CompileOptions,
		LinkOptions:    img.LinkOptions,
		Kernels:        []kernelEntry{},
	}
	for _, k := range img.Kernels {
		entry := kernelEntry{symbol: symbolOf(k.Name)}
		if k.Params != nil {
			entry.Params = []paramEntry{}
		}
		for _, p := range k.Params {
			entry.Params = append(entry.Params, paramEntry(p))
		}
		e.Kernels = append(e.Kernels, entry)
	}
	prepared, err := prepare.Structors(img)
	if err != nil {
		return e, err
	}
	e.Constructors, err = calls(prepared, elfscan.Constructor, ctordtor.InitKernel)
	if err != nil {
		return e, err
	}
	e.Destructors, err = calls(prepared, elfscan.Destructor, ctordtor.FiniKernel)
	if err != nil || img.Stripped {
		return e, err
	}
	e.Globals, e.Imports = []globalEntry{}, []symbol{}
	for _, g := range img.Globals {
		// These variables only point at constructors and destructors, which have lists of their own.
		if !strings.HasPrefix(g.Name, "__init_array_object_") && !strings.HasPrefix(g.Name, "__fini_array_object_") {
			e.Globals = append(e.Globals, globalEntry{symbolOf(g.Name), g.Type, g.Size})
		}
	}
	for _, name := range img.Imports {
		e.Imports = append(e.Imports, symbolOf(name))
	}
	return e, nil
}

func hasKernel(img *image.Image, name string) bool {
	return slices.ContainsFunc(img.Kernels, func(k image.Kernel) bool { return k.Name == name })
}

// calls lists the functions that the init or fini kernel will call, in order. It returns
// nil if the image has that kernel but no symbol table.
func calls(img *image.Image, kind elfscan.Kind, kernel string) ([]callEntry, error) {
	symbols, err := elfscan.Decode(img.GlobalNames(), kind)
	if err != nil || hasKernel(img, kernel) && img.Stripped {
		return nil, err
	}
	entries := []callEntry{}
	for _, s := range ctordtor.RunOrder(symbols) {
		entries = append(entries, callEntry{s.Readable(), s.Priority, s.Name})
	}
	return entries, nil
}
