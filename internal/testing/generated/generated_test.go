package generated

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
	"github.com/zeoffload/zeoffload/plugintest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// The expected values in these tests are worked out by hand from the sources in testdata.

var single = device.Cover(1, 1)

const halfThree = 0x4200 // 3.0

type fixture struct {
	*testing.T
	*Kernels
	device *plugin.Device
	queue  *device.Queue
}

func load(t *testing.T) fixture {
	f := fixture{T: t, device: plugintest.Device(t)}
	var err error
	f.Kernels, err = LoadKernels(f.device)
	testenv.Check(t, err)
	f.queue, err = f.device.NewQueue()
	testenv.Check(t, err)
	return f
}

// wait takes the result of a launch.
func (f fixture) wait(err error) {
	f.Helper()
	testenv.Check(f.T, err)
	testenv.Check(f.T, f.queue.Wait(context.Background()))
}

func expect[T comparable](f fixture, b device.Buffer[T], want ...T) {
	f.Helper()
	got, err := b.Download()
	testenv.Check(f.T, err)
	if !slices.Equal(got, want) {
		f.Errorf("the buffer holds %v; want %v", got, want)
	}
}

func expectValue[T comparable](f fixture, get func() (T, error), want T) {
	f.Helper()
	if got, err := get(); got != want || err != nil {
		f.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestValuesOfEveryShapeArrive(t *testing.T) {
	f := load(t)
	out := plugintest.Buffer(t, f.device, make([]int64, 10))
	f.wait(f.ReadAll(f.queue, single, out, Everything{
		N: 255, N2: 2, Position: [4]float32{0, 0, 3}, Parts: [2]Padded{1: {Tag: -4, Weight: 5, Tail: -6}},
		Range: EverythingRange{High: 65535}, Grid: [2][3]int64{1: {2: 1 << 40}}, Mode: ModeOff, Small: halfThree,
	}))
	expect(f, out, 255, 2, 3, -4, 5, -6, 65535, 1<<40, -1, 3)

	f.wait(f.Scalars(f.queue, single, out, -128, 255, 1<<31, halfThree, [2]float32{1, 2}, [4]int32{3: -4}, ModeSlowAndSure))
	expect(f, out.Slice(0, 7), -128, 255, 1<<31, 3, 2, -4, 7)
	f.wait(f.Nothing(f.queue, single))
}

func TestKernelsAndGoAgreeOnArraysOfStructures(t *testing.T) {
	f := load(t)
	e := plugintest.Buffer(t, f.device, make([]Everything, 2))
	w := plugintest.Buffer(t, f.device, make([]Wide, 2))
	v := plugintest.Buffer(t, f.device, make([][4]float32, 2))
	last := Padded{Tag: 1, Weight: 2, Tail: 3}
	testenv.Check(t, f.Globals.SetLast(last))
	f.wait(f.WriteAll(f.queue, device.Cover(2, 2), e, w, v))
	expect(f, e.Slice(1, 1), Everything{N2: 201, Parts: [2]Padded{1: last}, Grid: [2][3]int64{1: {2: -5}}, Hits: 9})
	expect(f, w, Wide{X: 1, IsSet: true}, Wide{X: 2, IsSet: true})
	vectors, err := v.Download()
	if err != nil || [3]float32(vectors[1][:3]) != [3]float32{1, 2, 3} {
		t.Errorf("got %v, %v", vectors, err)
	}
}

func TestClassesAndTheirConstructors(t *testing.T) {
	f := load(t)
	expectValue(f, f.Globals.Counter, Counter{Total: 21})
	bodies := plugintest.Buffer(t, f.device, []GeoBody{{}, {ID: 100, Flag: 1, Speed: GeoVecFloat3{[3]float32{1, 2, 3}}}})
	f.wait(f.Push(f.queue, single, bodies, GeoVecFloat3{[3]float32{2: 10}}, GeoSideRight, true, device.Buffer[Padded]{}, 0.5i))
	expect(f, bodies, GeoBody{}, GeoBody{ID: 100, Flag: 1, Kind: 'k', Inner: 200, Speed: GeoVecFloat3{[3]float32{1, 2, 23.5}}})
	expectValue(f, f.Globals.Counter, Counter{Total: 121})
}

func TestGlobalsHaveTheirInitialValues(t *testing.T) {
	f := load(t)
	expectValue(f, f.Globals.Big, 1<<63)
	expectValue(f, f.Globals.Last, Padded{Tag: -1, Weight: 0.5, Tail: -2})
	expectValue(f, f.Globals.GeoBodyCount, 4)
	primes, err := f.Globals.Primes()
	testenv.Check(t, err)
	expect(f, primes, [2]int16{2, 3}, [2]int16{5, 7})
	sparse, err := f.Globals.Sparse()
	testenv.Check(t, err)
	expect(f, sparse, append([]int32{1}, make([]int32, 99)...)...)
	if _, found := reflect.TypeFor[KernelsGlobals]().MethodByName("SetBig"); found {
		t.Error("a constant has a setter")
	}
}

func TestPointersOfEveryKind(t *testing.T) {
	f := load(t)
	values := plugintest.Buffer(t, f.device, []int32{1, 2, 3, 4})
	f.wait(f.Reverse(f.queue, device.Cover(4, 4), values, 4))
	expect(f, values, 4, 3, 2, 1)

	second := plugintest.Buffer(t, f.device, []Node{{Value: 30}})
	first := plugintest.Buffer(t, f.device, []Node{{Next: second.Memory().Address(), Value: 12}})
	f.wait(f.SumList(f.queue, single, values.Memory(), first))
	expect(f, values.Slice(0, 1), 42)
}

func TestTheMembersOfAUnionShareItsBytes(t *testing.T) {
	f := load(t)
	var in Overlay
	*in.Weight() = 0.5
	in.Words()[0] = 0x0007_0003
	if *in.Tag() != 3 || *in.Small() != 3 || in.Words()[3] != 0x3fe00000 {
		t.Errorf("the union holds %#x", *in.Words())
	}
	tokens := make([]Token, 2)
	*tokens[0].Whole() = 2
	onDevice := plugintest.Buffer(t, f.device, tokens)
	out := plugintest.Buffer(t, f.device, make([]Overlay, 2))
	f.wait(f.Unions(f.queue, single, onDevice, in, out))
	*tokens[1].Real() = 2.5
	tokens[1].Named.Pair()[1] = 7
	expect(f, onDevice, tokens...)
	expect(f, out, Overlay{}, in)

	var cell Cell
	cell.Words()[1] = 0xabcdef01
	word := plugintest.Buffer(t, f.device, []uint32{0})
	f.wait(f.ReadCell(f.queue, single, word, cell))
	expect(f, word, 0xabcdef01)
}

func TestABufferOfAnotherTypeIsNoArgument(t *testing.T) {
	wanted := reflect.TypeOf((*Kernels).Reverse).In(3)
	for _, other := range []reflect.Type{reflect.TypeFor[device.Buffer[uint32]](), reflect.TypeFor[device.Memory]()} {
		if other.ConvertibleTo(wanted) {
			t.Errorf("%v can be passed for %v", other, wanted)
		}
	}
}

func TestALaunchAllocatesNothing(t *testing.T) {
	f := load(t)
	if f.device.Properties().Type != device.CPU {
		t.Skip("another driver may need events for a launch")
	}
	out := plugintest.Buffer(t, f.device, make([]int64, 10))
	allocations := testing.AllocsPerRun(200, func() {
		f.wait(f.ReadAll(f.queue, single, out, Everything{N: 1}))
		f.wait(f.Scalars(f.queue, single, out, 1, 2, 3, halfThree, [2]float32{}, [4]int32{}, ModeFast))
	})
	if allocations != 0 {
		t.Errorf("two launches allocate %v times", allocations)
	}
}

func TestLaunchesAtOnceKeepTheirOwnArguments(t *testing.T) {
	f := load(t)
	const launches = 64
	out := plugintest.Buffer(t, f.device, make([]int64, 10*launches))
	var group sync.WaitGroup
	for i := range launches {
		group.Go(func() {
			if err := f.ReadAll(f.queue, single, out.Slice(10*i, 10), Everything{N: uint8(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.wait(nil)
	for i := range launches {
		expect(f, out.Slice(10*i, 1), int64(i))
	}
}

func TestImageObjectsAndSamplers(t *testing.T) {
	f := load(t)
	desc := device.ImageDesc{Type: device.Image1D, Size: device.Dim{X: 2}, Order: device.OrderR, Channel: device.Float32}
	from, err := device.UploadImage(f.device, desc, []float32{0, 8})
	testenv.Check(t, err)
	desc.Size.X = 4
	to, err := f.device.NewImageObject(desc)
	testenv.Check(t, err)
	f.wait(f.Magnify(f.queue, device.Cover(4, 4), from, device.Sampler{Linear: true, Normalized: true}, to))
	if got, err := device.DownloadImage[float32](to); !slices.Equal(got, []float32{0, 2, 6, 8}) {
		t.Errorf("got %v, %v", got, err)
	}
	testenv.Check(t, errors.Join(from.Free(), to.Free()))
}
