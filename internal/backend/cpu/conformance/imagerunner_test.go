package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// imageJob launches a kernel of testdata/textures/access.h, with a work-item for each four coordinates.
type imageJob struct {
	kernel  string
	picture picture
	sampler *device.Sampler // or nil
	how     int32
	at      []float32
	texels  []uint32 // to write, or else room for those that are read
	writes  bool
}

// imageRunner returns the job's texels if it reads, and the image's if it writes.
// It returns nil if the runtime lacks the format.
type imageRunner func(t *testing.T, job imageJob) []byte

// loaded is a program on the CPU device, with a queue.
type loaded struct {
	*plugin.Device
	program *plugin.Program
	queue   *device.Queue
}

func (m mode) load(t *testing.T, code []byte, options ...plugin.Option) loaded {
	t.Helper()
	p, err := plugin.Open(append(m.choose(t), options...)...)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, p.Close()) })
	var l loaded
	l.Device, err = p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(code)
	testenv.Check(t, err)
	l.program, err = l.Load(images[0])
	testenv.Check(t, err)
	l.queue, err = l.NewQueue()
	testenv.Check(t, err)
	return l
}

func (l loaded) launch(t *testing.T, name string, items device.Dim, args ...device.Arg) error {
	t.Helper()
	k, err := l.program.Kernel(name)
	testenv.Check(t, err)
	grid, err := k.SuggestGrid(items)
	testenv.Check(t, err)
	testenv.Check(t, l.queue.Launch(k, grid, args...))
	return l.queue.Wait(context.Background())
}

// upload returns memory that lasts until the test ends.
func (l loaded) upload(t *testing.T, data []byte) device.Memory {
	t.Helper()
	m, err := device.Upload(l, device.DeviceMemory, data)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, m.Free()) })
	return m
}

func (l loaded) uploadImage(t *testing.T, p picture) device.ImageObject {
	t.Helper()
	img, err := device.UploadImage(l, p.ImageDesc, p.texels)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, img.Free()) })
	return img
}

func (l loaded) try(t *testing.T, job imageJob) ([]byte, error) {
	t.Helper()
	img, texels := l.uploadImage(t, job.picture), l.upload(t, bytesOf(job.texels...))
	args := []device.Arg{device.Pointer(texels), device.Pointer(l.upload(t, bytesOf(job.at...))), img.Arg(), device.Value(job.how)}
	if job.sampler != nil {
		args = slices.Insert(args, 3, job.sampler.Arg())
	}
	if err := l.launch(t, job.kernel, device.Dim{X: len(job.at) / 4}, args...); err != nil {
		return nil, err
	}
	if job.writes {
		return device.DownloadImage[byte](img)
	}
	return device.Download[byte](texels)
}

func (l loaded) run(t *testing.T, job imageJob) []byte {
	t.Helper()
	out, err := l.try(t, job)
	testenv.Check(t, err)
	return out
}

func imagesOnPeer(t *testing.T, tool string, code []byte) imageRunner {
	clpeer.Index(t, tool) // which ends the test if the runtime is absent
	d, err := clpeer.Open(tool)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, d.Close()) })
	program, err := d.Build(code, "")
	testenv.Check(t, err)
	return func(t *testing.T, job imageJob) []byte {
		if job.picture.Order == device.OrderDepth { // OpenCL defines it only for the depth types, which these kernels don't take
			return nil
		}
		img, err := d.UploadImage(job.picture.ImageDesc, job.writes, job.picture.texels)
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		testenv.Check(t, err)
		out := bytesOf(job.texels...)
		texels, err := d.Upload(out)
		testenv.Check(t, err)
		at, err := d.Upload(bytesOf(job.at...))
		testenv.Check(t, err)
		args := []clpeer.Arg{clpeer.Pointer(texels), clpeer.Pointer(at), clpeer.Pointer(img.Buffer), clpeer.Value(job.how)}
		if job.sampler != nil {
			args = slices.Insert(args, 3, d.Sampler(*job.sampler))
		}
		k, err := program.Kernel(job.kernel)
		testenv.Check(t, err)
		testenv.Check(t, k.SetArgs(args...))
		testenv.Check(t, k.Launch([]int{len(job.at) / 4}, nil))
		if job.writes {
			out = make([]byte, len(job.picture.texels))
			testenv.Check(t, img.Read(out))
		} else {
			testenv.Check(t, texels.Read(out))
		}
		return out
	}
}
