package image

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

func (p *parser) addSPIRV(data []byte, outer scope) error {
	img := outer.Image
	// AMD's flavour of SPIR-V needs AMD's runtime.
	if strings.HasPrefix(img.Triple, "spirv64-amd") {
		return p.refuse(finding{what: "AMD's flavour of SPIR-V"}, outer)
	}
	m, err := spirv.Parse(data)
	if err != nil {
		return err
	}
	if bigEndian := data[0] == 0x07; bigEndian {
		data = m.Bytes()
	}
	img.Data = data
	img.Format = SPIRV
	img.Triple = cmp.Or(img.Triple, "spirv64")
	img.Description = fmt.Sprintf("SPIR-V %d.%d", m.Major, m.Minor)
	p.images = append(p.images, &img)
	return listSPIRV(&img, m)
}

// listSPIRV fills in an image's kernels, globals, functions and imports from its SPIR-V.
func listSPIRV(img *Image, m *spirv.Module) error {
	face, err := m.Interface()
	if err != nil {
		return err
	}
	for _, k := range face.Kernels {
		params := make([]Param, len(k.Params))
		for i, p := range k.Params {
			params[i] = Param{p.Name, p.Spelling, kindOf(p), int(p.Type.Size), p.Declared}
		}
		img.Kernels = append(img.Kernels, Kernel{k.Name, params})
	}
	img.Globals = make([]Global, len(face.Variables))
	for i, v := range face.Variables {
		img.Globals[i] = Global{v.Name, v.Spelling, int(v.Size)}
	}
	for _, s := range face.Functions {
		img.Functions = append(img.Functions, s.Name)
	}
	for _, s := range face.Imports {
		img.Imports = append(img.Imports, s.Name)
	}
	return nil
}

func kindOf(p spirv.Param) ParamKind {
	if p.Local() {
		return Local
	}
	switch p.Type.Kind {
	case spirv.Bool, spirv.Int:
		return Integer
	case spirv.Float:
		return Float
	case spirv.Pointer:
		return Pointer
	case spirv.Vector, spirv.Array, spirv.Struct:
		return Composite
	case spirv.Image:
		return ImageObject
	case spirv.Sampler:
		return Sampler
	}
	return Opaque
}
