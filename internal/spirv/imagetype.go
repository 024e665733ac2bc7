package spirv

// ImageType is what an OpTypeImage says of an OpenCL image.
type ImageType struct {
	Dim                          Dim
	Depth, Arrayed, Multisampled bool
	Access                       AccessQualifier
}

// Image describes a type of the kind Image.
func (t *Type) Image() ImageType {
	in := t.Def
	return ImageType{
		Dim:          Dim(in.Word(1)),
		Depth:        in.Word(2) == 1,
		Arrayed:      in.Word(3) != 0,
		Multisampled: in.Word(4) != 0,
		Access:       AccessQualifier(in.Word(7)),
	}
}

// Name returns the type's name in OpenCL C, such as "image2d_array_t".
func (i ImageType) Name() string {
	name := "image"
	switch i.Dim {
	case Dim1D:
		name += "1d"
	case Dim2D:
		name += "2d"
	case Dim3D:
		name += "3d"
	case DimBuffer:
		name += "1d_buffer"
	}
	if i.Arrayed {
		name += "_array"
	}
	if i.Multisampled {
		name += "_msaa"
	}
	if i.Depth {
		name += "_depth"
	}
	return name + "_t"
}

func (i ImageType) String() string {
	switch i.Access {
	case AccessQualifierWriteOnly:
		return "write_only " + i.Name()
	case AccessQualifierReadWrite:
		return "read_write " + i.Name()
	}
	return "read_only " + i.Name()
}

func (m *Module) layOutSampledImage(t *Type, depth int) error {
	image, err := m.resolve(t.Def.ID(0), depth+1)
	if err != nil {
		return err
	}
	if image.Kind != Image {
		return t.Def.Errorf("can't sample an %v", image.Def.Op)
	}
	sampler := &Type{Def: t.Def}
	sampler.setScalar(Sampler, 64)
	*t = Type{
		Def: t.Def, Kind: Struct, name: "sampled " + image.Image().Name(),
		Size: image.Size + sampler.Size, Align: image.Align, Len: 2, Scalars: 2,
		Fields: []Field{{image, 0, 0}, {sampler, image.Size, 1}},
	}
	return nil
}
