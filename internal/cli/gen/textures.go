package gen

import (
	"slices"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// textureCapabilities are those of image objects, samplers and pipes. The OpenCL back end refuses a module that declares one.
var textureCapabilities = []spirv.Capability{
	spirv.CapabilityImageBasic, spirv.CapabilityImageReadWrite, spirv.CapabilityImageMipmap, spirv.CapabilityLiteralSampler,
	spirv.CapabilitySampled1D, spirv.CapabilityImage1D, spirv.CapabilitySampledBuffer, spirv.CapabilityImageBuffer,
	spirv.CapabilityPipes,
}

// dropTextures removes the code that uses image objects, samplers or pipes, if only skipped kernels and unused
// functions do. It would keep the other kernels from loading on a device that lacks those.
func dropTextures(e *spirv.Editor, skipped []string) (changed bool) {
	if !slices.ContainsFunc(textureCapabilities, e.Requires) {
		return false
	}
	var textureTypes, roots []spirv.ID
	for _, in := range e.Globals {
		switch in.Op {
		case spirv.OpTypeImage, spirv.OpTypeSampler, spirv.OpTypePipe:
			textureTypes = append(textureTypes, in.Result)
		case spirv.OpVariable:
			roots = append(roots, in.Result)
		}
	}
	usesTextures := func(ids ...spirv.ID) bool {
		used := e.Reach(ids)
		return slices.ContainsFunc(textureTypes, func(t spirv.ID) bool { return used[t] })
	}
	isDropped := func(k spirv.Symbol) bool { return slices.Contains(skipped, k.Name) && usesTextures(k.ID) }
	for _, k := range e.Kernels() {
		if !isDropped(k) {
			roots = append(roots, k.ID)
		}
	}
	if usesTextures(roots...) {
		return false
	}
	e.DropKernels(isDropped)
	unusable := map[spirv.ID]bool{}
	for _, f := range e.Functions {
		unusable[f.Def.Result] = usesTextures(f.Def.Result)
	}
	e.Remove(func(id spirv.ID) bool { return unusable[id] })
	e.Compact()
	for _, c := range textureCapabilities {
		e.Forgo(c)
	}
	return true
}

// symbolsOf returns the linkage names of the kernels that have these names in the sources.
func (p *Program) symbolsOf(names []string) (symbols []string) {
	for _, u := range p.units {
		for symbol, k := range u.Kernels {
			if slices.Contains(names, k.Name) {
				symbols = append(symbols, symbol)
			}
		}
	}
	return symbols
}
