package conformance

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// The values of "how" in testdata/textures/access.h.
const (
	floatAtFloat = iota
	floatAtInt
	intAtFloat
	floatNoSampler
	uintNoSampler
)

const (
	writeFloat = iota
	writeInt
	writeUint
)

// imageShapes has those of each file in testdata/textures.
var imageShapes = map[string][]device.ImageDesc{
	"plane": {{Type: device.Image2D, Size: device.Dim{X: 7, Y: 5}}},
	"shapes": {
		{Type: device.Image1D, Size: device.Dim{X: 19}}, {Type: device.ImageBuffer, Size: device.Dim{X: 21}},
		{Type: device.Image1DArray, Size: device.Dim{X: 6, Y: 3}}, {Type: device.Image2DArray, Size: device.Dim{X: 5, Y: 3, Z: 4}},
		{Type: device.Image3D, Size: device.Dim{X: 3, Y: 5, Z: 6}},
	},
}

func textures(t *testing.T, file, variant string) []byte {
	return testenv.Fixture(t, "textures/"+file+"."+variant+".spv")
}

// imageFormats returns a shape in every format. When time is short, each order and each channel type comes just once or twice.
func imageFormats(shape device.ImageDesc) (all []device.ImageDesc) {
	channels := slices.Sorted(maps.Keys(clpeer.ChannelTypes))
	for i, order := range slices.Sorted(maps.Keys(channelsIn)) {
		for j, channel := range channels {
			shape.Order, shape.Channel = order, channel
			isSRGB := picture{ImageDesc: shape}.isSRGB(0)
			if isSRGB && channel == device.Unorm8 || !isSRGB && (*thorough || j == (i+shape.Size.X)%len(channels)) {
				all = append(all, shape)
			}
		}
	}
	return all
}

// samplersFor returns those that OpenCL defines for a picture.
func samplersFor(p picture) (all []device.Sampler) {
	for addressing := range device.NoAddressing + 1 {
		for flags := range 4 {
			s := device.Sampler{Addressing: addressing, Linear: flags&1 != 0, Normalized: flags&2 != 0}
			repeats := addressing == device.Repeat || addressing == device.MirroredRepeat
			if p.Type != device.ImageBuffer && (s.Normalized || !repeats) && (!s.Linear || !p.isInteger()) {
				all = append(all, s)
			}
		}
	}
	return all
}

// randomCoordinates are multiples of 1/64, so that a float holds all that is computed from them exactly.
// They reach well outside the image, unless the sampler has no addressing.
func randomCoordinates(random *rand.Rand, p picture, s device.Sampler, whole bool) (at []float32) {
	const count = 37
	size := p.size()
	for i := range 4 * count {
		d := i % 4 % 3
		extent := float64(size[d])
		x := (5*random.Float64() - 2) * extent
		if s.Addressing == device.NoAddressing {
			x = 0.75 + random.Float64()*(extent-1.25)
		}
		if s.Normalized && d < p.axes() {
			x /= extent
		}
		x = math.Floor(64*x) / 64
		if whole {
			x = math.Trunc(x)
		}
		at = append(at, float32(x))
	}
	return at
}

// value interprets the bits that a kernel has for a channel.
func (p picture) value(bits uint32) float64 {
	switch {
	case !p.isInteger():
		return float64(math.Float32frombits(bits))
	case p.isSigned():
		return float64(int32(bits))
	}
	return float64(bits)
}

// expectRead reports whether the runtime has the format.
func expectRead(t *testing.T, run imageRunner, job imageJob, s device.Sampler) bool {
	t.Helper()
	p := job.picture
	job.texels = make([]uint32, len(job.at))
	got := wordsOf(run(t, job))
	for i, bits := range got {
		at := job.at[i&^3:]
		want := p.sample(s, texel{float64(at[0]), float64(at[1]), float64(at[2])})[i%4]
		tolerance := 1.5 * 0x1p-23 * math.Abs(want) // the specification's 1.5 ulp
		switch {
		case p.isInteger():
			tolerance = 0
		case s.Linear || p.isSRGB(0):
			tolerance = 2e-6
		}
		if x := p.value(bits); x != want && !(math.Abs(x-want) <= tolerance) && !(math.IsNaN(x) && math.IsNaN(want)) {
			t.Errorf("%s, how %d, %+v: channel %d at %v is %v; want %v", job.kernel, job.how, s, i%4, at[:3], x, want)
			break
		}
	}
	return len(got) > 0
}

func checkReads(t *testing.T, run imageRunner, random *rand.Rand, p picture) (compared int) {
	read := func(how int32, s device.Sampler, whole bool) {
		job := imageJob{kernel: "read_" + string(p.Type), picture: p, sampler: &s, how: how, at: randomCoordinates(random, p, s, whole)}
		if expectRead(t, run, job, s) {
			compared++
		}
	}
	sampled, unsampled := int32(floatAtFloat), int32(floatNoSampler)
	if p.isInteger() {
		sampled, unsampled = intAtFloat, uintNoSampler
	}
	for _, s := range samplersFor(p) {
		read(sampled, s, false)
		if !s.Linear && !s.Normalized && !p.isInteger() {
			read(floatAtInt, s, true)
		}
	}
	read(unsampled, device.Sampler{Addressing: device.NoAddressing}, true)
	return compared
}

// writeJob writes each texel but the first, with values that are often out of the format's range. It also returns the right result.
func writeJob(random *rand.Rand, p picture) (job imageJob, want picture) {
	job = imageJob{kernel: "write_" + string(p.Type), picture: p, writes: true}
	switch {
	case p.isInteger() && p.isSigned():
		job.how = writeInt
	case p.isInteger():
		job.how = writeUint
	}
	want = picture{p.ImageDesc, bytes.Clone(p.texels)}
	size := p.size()
	for i := 1; i < size[0]*size[1]*size[2]; i++ {
		at := [3]int{i % size[0], i / size[0] % size[1], i / size[0] / size[1]}
		job.at = append(job.at, float32(at[0]), float32(at[1]), float32(at[2]), 0)
		var values texel
		for c := range values {
			bits := uint32(int32(random.Uint32()) >> random.IntN(32))
			if !p.isInteger() {
				bits = math.Float32bits(float32(math.Ldexp(random.NormFloat64(), []int{0, -1, -2, -16, 15}[random.IntN(5)])))
			}
			job.texels = append(job.texels, bits)
			values[c] = p.value(bits)
		}
		want.store(at, values)
	}
	return job, want
}

// checkImages holds a runtime to the specification, over shapes, formats and samplers. It returns the number of launches compared.
func checkImages(t *testing.T, run imageRunner, file string) (compared int) {
	for _, shape := range imageShapes[file] {
		for _, desc := range imageFormats(shape) {
			t.Run(fmt.Sprint(desc.Type, "/", desc.Order, "/", desc.Channel), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, uint64(desc.Size.X)))
				p := randomPicture(random, desc)
				compared += checkReads(t, run, random, p)
				job, want := writeJob(random, p)
				got := run(t, job)
				if got == nil {
					return
				}
				compared++
				if !bytes.Equal(got, want.texels) {
					t.Errorf("the writes gave\n%x; want\n%x", got, want.texels)
				}
			})
		}
	}
	return compared
}

// eachImageBuild runs a test on builds of a file. When time is short, those are one with vectors and, for planes, one with checks.
func eachImageBuild(t *testing.T, file string, test func(t *testing.T, m mode, l loaded)) {
	builds := map[string][]mode{"llvm.O2": {widest}}
	if file == "plane" {
		builds["khronos.O0"] = []mode{checked}
	}
	if *thorough {
		for variant := range variants {
			builds[variant] = []mode{widest, bit256, bit128, scalar, plain, checked}
		}
	}
	for variant, modes := range builds {
		for _, m := range modes {
			t.Run(variant+"/"+string(m), func(t *testing.T) { test(t, m, m.load(t, textures(t, file, variant))) })
		}
	}
}

func TestImagesFollowTheSpecification(t *testing.T) {
	eachImageBuild(t, "plane", func(t *testing.T, m mode, l loaded) {
		checkImages(t, l.run, "plane")
		checkConstantSamplers(t, l)
		checkHalves(t, l)
		checkPlaneQueries(t, l)
		checkMistakes(t, l, m == checked)
	})
	eachImageBuild(t, "shapes", func(t *testing.T, _ mode, l loaded) {
		checkImages(t, l.run, "shapes")
		checkShapeQueries(t, l)
	})
}

// This shows that the model is what another runtime understands by the specification.
func TestIntelsRuntimeAgreesWithTheModelOfImages(t *testing.T) {
	for file := range imageShapes {
		if file != "plane" && !*thorough {
			continue
		}
		compared := checkImages(t, imagesOnPeer(t, clpeer.Intel, textures(t, file, "khronos.O2")), file)
		t.Logf("%s: %d launches", file, compared)
		if compared < 20 {
			t.Errorf("%s: only %d launches had a format that the runtime has", file, compared)
		}
	}
}

func TestImagesWorkInStrictModeAndFromASavedBinary(t *testing.T) {
	l := widest.load(t, nativeBinary(t, textures(t, "plane", "llvm.O2")), plugin.WithStrictCPU())
	checkConstantSamplers(t, l)
	checkHalves(t, l)
}

func planeOf(order device.ChannelOrder, channel device.ChannelType, width, height int, texels []byte) picture {
	return picture{device.ImageDesc{Type: device.Image2D, Size: device.Dim{X: width, Y: height}, Order: order, Channel: channel}, texels}
}

func checkConstantSamplers(t *testing.T, l loaded) {
	random := rand.New(rand.NewPCG(2, 3))
	p := randomPicture(random, planeOf(device.OrderRG, device.Unorm8, 4, 3, nil).ImageDesc)
	for how, s := range []device.Sampler{{Addressing: device.ClampToBorder}, {Addressing: device.MirroredRepeat, Linear: true, Normalized: true}} {
		expectRead(t, l.run, imageJob{kernel: "constants", picture: p, how: int32(how), at: randomCoordinates(random, p, s, false)}, s)
	}
}

func checkHalves(t *testing.T, l loaded) {
	// These are 1, the least subnormal, -2.5 and the greatest finite half.
	img := l.uploadImage(t, planeOf(device.OrderRG, device.Float16, 2, 1, bytesOf[uint16](0x3c00, 1, 0xc100, 0x7bff)))
	depth := l.uploadImage(t, planeOf(device.OrderDepth, device.Float32, 2, 1, make([]byte, 8)))
	testenv.Check(t, l.launch(t, "in_place", device.Dim{X: 2}, img.Arg(), depth.Arg()))
	doubled, err := device.DownloadImage[uint16](img)
	testenv.Check(t, err)
	depths, err := device.DownloadImage[float32](depth)
	testenv.Check(t, err)
	if !slices.Equal(doubled, []uint16{0x4000, 2, 0xc500, 0x7c00}) || !slices.Equal(depths, []float32{0x1p-23, float32(math.Inf(1))}) {
		t.Errorf("got the halves %x and the depths %v", doubled, depths)
	}

	every := planeOf(device.OrderRGBA, device.Float16, 1<<14, 1, nil)
	job := imageJob{kernel: "read_image2d_t", sampler: &device.Sampler{}, how: floatNoSampler}
	for bits := range 1 << 16 {
		every.texels = append(every.texels, byte(bits), byte(bits>>8))
		job.at = append(job.at, [4]float32{float32(bits / 4)}[bits%4])
	}
	job.picture, job.texels = every, make([]uint32, len(job.at))
	floats := wordsOf(l.run(t, job))
	back := l.run(t, imageJob{kernel: "write_image2d_t", picture: every, at: job.at, texels: floats, writes: true})
	for bits, float := range floats {
		want, got := halfValue(uint16(bits)), float64(math.Float32frombits(float))
		if written := every.decode(back[2*bits:][:2], 0); fmt.Sprint(got, written) != fmt.Sprint(want, want) {
			t.Fatalf("the half %#x is read as %v, and written back as %v; want %v", bits, got, written, want)
		}
	}
}

func (l loaded) describe(t *testing.T, count int, images ...picture) []uint32 {
	t.Helper()
	out := l.upload(t, make([]byte, 4*count))
	args := []device.Arg{device.Pointer(out)}
	for _, p := range images {
		args = append(args, l.uploadImage(t, p).Arg())
	}
	testenv.Check(t, l.launch(t, "describe", device.Dim{X: 1}, args...))
	got, err := device.Download[uint32](out)
	testenv.Check(t, err)
	return got
}

func checkPlaneQueries(t *testing.T, l loaded) {
	depth := planeOf(device.OrderDepth, device.Float32, 2, 3, bytesOf[float32](0, 42, 0, 0, 0, 0))
	for _, desc := range imageFormats(imageShapes["plane"][0]) {
		got := l.describe(t, 8, randomPicture(rand.New(rand.NewPCG(0, 0)), desc), depth)
		want := []uint32{7, 5, 2, 3, clpeer.Orders[desc.Order], clpeer.ChannelTypes[desc.Channel], clpeer.Orders[device.OrderDepth], 42}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %#x; want %#x", desc, got, want)
		}
	}
}

func checkShapeQueries(t *testing.T, l loaded) {
	var images []picture
	for _, i := range []int{0, 2, 1, 3, 4} {
		images = append(images, randomPicture(rand.New(rand.NewPCG(0, 0)), imageFormats(imageShapes["shapes"][i])[0]))
	}
	if got, want := l.describe(t, 12, images...), []uint32{3, 5, 6, 0, 5, 3, 4, 6, 19, 6, 3, 21}; !slices.Equal(got, want) {
		t.Errorf("got %v; want %v", got, want)
	}
}

// checkMistakes makes accesses that OpenCL leaves undefined. They must be harmless, or with checks be reported.
func checkMistakes(t *testing.T, l loaded, isChecked bool) {
	p := planeOf(device.OrderR, device.Uint8, 2, 2, []byte{1, 2, 3, 4})
	for _, at := range [][2]float32{{2, 0}, {-1, 1}, {0, 2}, {1, -1}, {0x1p31, 0}, {-0x1p31, -0x1p31}} {
		job := imageJob{kernel: "read_image2d_t", picture: p, sampler: &device.Sampler{}, how: uintNoSampler, at: append(at[:], 0, 0), texels: []uint32{9, 9, 9, 9}}
		read, readErr := l.try(t, job)
		job.kernel, job.sampler, job.how, job.writes = "write_image2d_t", nil, writeUint, true
		written, writeErr := l.try(t, job)
		if isChecked {
			place := fmt.Sprintf("at (%d,%d) of an image of 2 x 2 texels", min(int(at[0]), math.MaxInt32), int(at[1]))
			expectError(t, readErr, "out of bounds: read, with no addressing mode, "+place)
			expectError(t, writeErr, "out of bounds: write "+place)
		} else if !slices.Equal(wordsOf(read), []uint32{0, 0, 0, 1}) || !bytes.Equal(written, p.texels) {
			t.Errorf("at %v, a read gave %v, %v, and a write left %v, %v", at, wordsOf(read), readErr, written, writeErr)
		}
	}
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	job := imageJob{kernel: "read_image2d_t", picture: p, at: []float32{nan, inf, 0, 0, -inf, 1e30, 0, 0}, texels: make([]uint32, 8)}
	job.picture.Channel = device.Unorm8
	for _, s := range samplersFor(job.picture) {
		job.sampler = &s
		mayFail := isChecked && s.Addressing == device.NoAddressing
		if _, err := l.try(t, job); err != nil && !mayFail {
			t.Errorf("%+v, at coordinates that are not finite: %v", s, err)
		}
	}
	if isChecked {
		job.picture = p
		_, err := l.try(t, job)
		expectError(t, err, "read or written as floats, and its format is of integers")
		checkTexelsAreWatched(t, l, p)
	}
}

func checkTexelsAreWatched(t *testing.T, l loaded, p picture) {
	write := imageJob{kernel: "write_image2d_t", picture: p, how: writeUint, writes: true, texels: []uint32{5, 0, 0, 0, 6, 0, 0, 0}}
	write.at = make([]float32, 8) // both work-items write the first texel
	_, err := l.try(t, write)
	expectError(t, err, "race")

	unwritten, err := l.NewImageObject(planeOf(device.OrderDepth, device.Float32, 2, 1, nil).ImageDesc)
	testenv.Check(t, err)
	err = l.launch(t, "describe", device.Dim{X: 1}, device.Pointer(l.upload(t, make([]byte, 32))), l.uploadImage(t, p).Arg(), unwritten.Arg())
	expectError(t, err, "uninitialised")
	testenv.Check(t, unwritten.Free())
}
