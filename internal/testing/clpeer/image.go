package clpeer

import (
	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/backend/opencl/cl"
)

// The numbers of OpenCL's header. Those of Orders and ChannelTypes are also what a kernel's queries return.
var (
	Orders = map[device.ChannelOrder]uint32{
		device.OrderR: 0x10b0, device.OrderA: 0x10b1, device.OrderRG: 0x10b2, device.OrderRA: 0x10b3, device.OrderRGB: 0x10b4,
		device.OrderRGBA: 0x10b5, device.OrderBGRA: 0x10b6, device.OrderARGB: 0x10b7, device.OrderIntensity: 0x10b8,
		device.OrderLuminance: 0x10b9, device.OrderDepth: 0x10bd, device.OrderSRGBA: 0x10c1, device.OrderSBGRA: 0x10c2, device.OrderABGR: 0x10c3,
	}
	ChannelTypes = map[device.ChannelType]uint32{
		device.Snorm8: 0x10d0, device.Snorm16: 0x10d1, device.Unorm8: 0x10d2, device.Unorm16: 0x10d3,
		device.Int8: 0x10d7, device.Int16: 0x10d8, device.Int32: 0x10d9, device.Uint8: 0x10da, device.Uint16: 0x10db, device.Uint32: 0x10dc,
		device.Float16: 0x10dd, device.Float32: 0x10de,
	}
	imageTypes = map[device.ImageType]uint32{
		device.Image2D: 0x10f1, device.Image3D: 0x10f2, device.Image2DArray: 0x10f3,
		device.Image1D: 0x10f4, device.Image1DArray: 0x10f5, device.ImageBuffer: 0x10f6,
	}
	addressModes = map[device.Addressing]uint32{
		device.NoAddressing: 0x1130, device.ClampToEdge: 0x1131, device.ClampToBorder: 0x1132, device.Repeat: 0x1133, device.MirroredRepeat: 0x1134,
	}
)

// Image is an image object. Pass it to a kernel with Pointer.
type Image struct {
	*Buffer
	size [3]int
}

// UploadImage returns a new image that holds texels. If the runtime lacks its format, the error matches errors.ErrUnsupported.
func (d *Device) UploadImage(desc device.ImageDesc, writable bool, texels []byte) (*Image, error) {
	size := [3]int{desc.Size.X, max(desc.Size.Y, 1), max(desc.Size.Z, 1)}
	c := cl.ImageDesc{Type: imageTypes[desc.Type], Order: Orders[desc.Order], DataType: ChannelTypes[desc.Channel], Width: uint64(size[0])}
	switch desc.Type {
	case device.Image1DArray:
		c.Layers = uint64(size[1])
	case device.Image2D:
		c.Height = uint64(size[1])
	case device.Image2DArray:
		c.Height, c.Layers = uint64(size[1]), uint64(size[2])
	case device.Image3D:
		c.Height, c.Depth = uint64(size[1]), uint64(size[2])
	case device.ImageBuffer:
		buffer, err := d.Upload(texels)
		if err != nil {
			return nil, err
		}
		c.Buffer = buffer.handle
		texels = nil
	}
	handle, err := d.context.NewImage(c, writable, texels)
	if err != nil {
		return nil, err
	}
	return &Image{&Buffer{d.own(handle.Release), d.queue, handle}, size}, nil
}

// Read fills texels with all of the image's, after the launches so far, and waits.
func (i *Image) Read(texels []byte) error { return i.queue.ReadImage(i.handle, i.size, texels) }

// Sampler passes a sampler.
func (d *Device) Sampler(s device.Sampler) Arg {
	return func(k *cl.Kernel, index int) error {
		var normalized uint32
		if s.Normalized {
			normalized = 1
		}
		filter := uint32(0x1140)
		if s.Linear {
			filter++
		}
		sampler, err := d.context.NewSampler(normalized, addressModes[s.Addressing], filter)
		if err != nil {
			return err
		}
		d.own(sampler.Release)
		return k.SetSampler(index, sampler)
	}
}
