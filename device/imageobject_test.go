package device_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var grey3x2 = device.ImageDesc{Type: device.Image2D, Size: device.Dim{X: 3, Y: 2}, Order: device.OrderR, Channel: device.Uint8}

func (r runner) uploadImage(desc device.ImageDesc, texels ...byte) device.ImageObject {
	r.Helper()
	img, err := device.UploadImage(r, desc, texels)
	check(r, err)
	return img
}

func (r runner) expectTexels(img device.ImageObject, want ...byte) {
	r.Helper()
	if got, err := device.DownloadImage[byte](img); !slices.Equal(got, want) {
		r.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func (r runner) expectRefusal(err, kind error, text string) {
	r.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v; want %q, as %v", err, text, kind)
	}
}

func TestCopiesOfImageRegionsKeepTheQueuesOrder(t *testing.T) {
	r := newCPURunner(t)
	for _, imageType := range []device.ImageType{device.Image2D, device.Image1DArray} {
		desc := grey3x2
		desc.Type = imageType
		src, dst := r.uploadImage(desc, 1, 2, 3, 4, 5, 6), r.uploadImage(desc, 0, 0, 0, 0, 0, 0)
		column := device.Dim{X: 1, Y: 2}
		check(t, r.queue.CopyImage(dst, src))
		check(t, r.queue.WriteImage(dst.Region(1, 0, 0, column), []byte{8, 9}))
		check(t, r.queue.CopyImage(dst.Region(0, 0, 0, column), dst.Region(1, 0, 0, device.Dim{X: 2, Y: 2}).Region(1, 0, 0, column)))
		row := make([]byte, 3)
		check(t, r.queue.ReadImage(row, dst.Region(0, 1, 0, device.Dim{X: 3})))
		check(t, r.queue.Wait(forever))
		r.expectTexels(dst, 3, 8, 3, 6, 9, 6)
		if !slices.Equal(row, []byte{6, 9, 6}) {
			t.Errorf("the second row is %v", row)
		}
	}
}

func TestABufferImageCanBeAViewOfMemory(t *testing.T) {
	r := newCPURunner(t)
	memory, err := device.Upload(r, device.DeviceMemory, []byte{1, 2, 3, 4, 5, 6, 7, 8, 9})
	check(t, err)
	desc := device.ImageDesc{Type: device.ImageBuffer, Size: device.Dim{X: 2}, Order: device.OrderRG, Channel: device.Uint8}
	for _, desc.Memory = range []device.Memory{memory.Slice(4, 3), memory.Slice(1, 4)} {
		_, err := r.NewImageObject(desc)
		r.expectRefusal(err, device.ErrInvalidArgument, "need 4 bytes of an allocation")
	}
	desc.Memory = memory.Slice(4, 5)
	view, err := r.NewImageObject(desc)
	check(t, err)
	r.expectTexels(view, 5, 6, 7, 8)
	check(t, memory.Free())
	r.expectRefusal(r.queue.WriteImage(view, make([]byte, 4)), device.ErrClosed, "the memory was freed")
}

func TestAFreedImageObjectLastsForTheQueuedWork(t *testing.T) {
	r, spy := newSpyRunner(t)
	img := r.uploadImage(grey3x2, 1, 2, 3, 4, 5, 6)
	proceed := make(chan struct{})
	check(t, r.queue.Call(func(error) { <-proceed }))
	got := make([]byte, 6)
	check(t, r.queue.ReadImage(got, img))
	check(t, img.Free())
	early := slices.Contains(spy.Calls(), "zeImageDestroy")
	close(proceed)
	check(t, r.queue.Wait(forever))
	if early || !slices.Contains(spy.Calls(), "zeImageDestroy") || !slices.Equal(got, []byte{1, 2, 3, 4, 5, 6}) {
		t.Errorf("got %v after %v", got, spy.Calls())
	}
	r.expectRefusal(img.Free(), device.ErrClosed, "freed already")
	r.expectRefusal(r.queue.ReadImage(got, img), device.ErrClosed, "was freed")
}

func TestMisuseOfAnImageObjectIsAnError(t *testing.T) {
	r := newCPURunner(t)
	invalid := func(err error, text string) {
		t.Helper()
		r.expectRefusal(err, device.ErrInvalidArgument, text)
	}
	for text, change := range map[string]func(*device.ImageDesc){
		"no such type of image":         func(d *device.ImageDesc) { d.Type = "" },
		"no such channel order":         func(d *device.ImageDesc) { d.Order = "GR" },
		"no such channel type":          func(d *device.ImageDesc) { d.Channel = "" },
		"needs the channel type unorm8": func(d *device.ImageDesc) { d.Order = device.OrderSRGBA },
		"the size of an image2d_t":      func(d *device.ImageDesc) { d.Size.Z = 2 },
		"the range is 1 to 32768":       func(d *device.ImageDesc) { d.Size.X = 1 << 17 },
	} {
		desc := grey3x2
		change(&desc)
		_, err := r.NewImageObject(desc)
		invalid(err, text)
	}
	img := r.uploadImage(grey3x2, 1, 2, 3, 4, 5, 6)
	left, right := img.Region(0, 0, 0, device.Dim{X: 2}), img.Region(1, 0, 0, device.Dim{X: 2})
	invalid(r.queue.WriteImage(img, make([]byte, 5)), "take 6 bytes, but got 5")
	invalid(r.queue.CopyImage(left, right), "overlap")
	invalid(r.queue.CopyImage(left, img), "can't be copied")
	invalid(r.queue.ReadImage(nil, device.ImageObject{}), "never created")
	invalid(newCPURunner(t).queue.ReadImage(make([]byte, 6), img), "another device")
	invalid(left.Free(), "not a whole one")
	_, err := device.DownloadImage[uint16](img)
	invalid(err, "not whole values")

	k, err := r.load(testenv.Fixture(t, "textures/plane.llvm.O2.spv")).Kernel("read_image2d_t")
	check(t, err)
	launch := func(picture, sampler device.Arg) error {
		null := device.Pointer(device.Memory{})
		return r.queue.Launch(k, single, null, null, picture, sampler, device.Value[int32](-1))
	}
	lines := grey3x2
	lines.Type = device.Image1DArray
	nearest := device.Sampler{}.Arg()
	invalid(launch(r.uploadImage(lines, 1, 2, 3, 4, 5, 6).Arg(), nearest), "takes read_only image2d_t (8 bytes), but got an image1d_array_t")
	invalid(launch(left.Arg(), nearest), "not a whole image object")
	invalid(launch(nearest, nearest), "but got a sampler")
	invalid(launch(img.Arg(), device.Value[uint64](1)), "takes sampler_t")
	invalid(launch(img.Arg(), device.Sampler{Addressing: 9}.Arg()), "no such addressing mode")
	check(t, img.Free())
	r.expectRefusal(launch(img.Arg(), nearest), device.ErrClosed, "argument 2: the image object was freed")
}
