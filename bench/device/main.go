// Command device measures the device layer's own costs: launches, allocations,
// copies and idling. Run it with make bench-device.
package main

/*
#include <string.h>
*/
import "C"

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"syscall"
	"time"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/driver/capi"
	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/clpeer"
)

//go:embed kernels.spv
var kernels []byte

// batch is how many short operations are timed as one.
const batch = 1000

var (
	budget  = flag.Duration("time", 2*time.Second, "the time for each comparison")
	forever = context.Background()
	single  = device.Grid{Groups: device.Dim{X: 1}}
)

type rig struct {
	adapter *device.Adapter
	device  *device.Device
	queue   *device.Queue
	module  *device.Module
	client  *client
}

func main() {
	program, driver := flag.String("client", "bin/bench-client", "the C client"), flag.String("driver", "lib/libze_cpu.so", "its driver")
	flag.Parse()
	r := rig{adapter: bench.Must(device.Discover(capi.Lookup))[0], client: startClient(*program, *driver)}
	r.device = bench.Must(r.adapter.Open())
	r.queue, r.module = bench.Must(r.device.NewQueue()), bench.Must(r.device.Load(bench.Must(image.Parse(kernels))[0]))
	r.idling() // before the peers start their threads
	r.launches()
	r.overhead()
	r.allocations()
	r.copies()
	bench.Check(errors.Join(r.client.close(), r.device.Close()))
}

func repeated(name string, once func(i int32) error) bench.Contender {
	return bench.Contender{Name: name, Run: func() (err error) {
		for i := int32(1); i <= batch && err == nil; i++ {
			err = once(i)
		}
		return err
	}}
}

// compare gives the time of one of the count operations that each contender does.
func compare(count time.Duration, contenders ...bench.Contender) []bench.Result {
	results := bench.Must(bench.Compare(*budget, contenders...))
	for i := range results {
		results[i].Median /= count
	}
	return results
}

func show(fill func(*bench.Table)) {
	var table bench.Table
	fill(&table)
	fmt.Println()
	bench.Check(table.Print(os.Stdout))
}

func (r rig) launchEmpty() bench.Contender {
	empty := bench.Must(r.module.Kernel("empty"))
	return repeated("zeoffload", func(int32) error { return cmp.Or(r.queue.Launch(empty, single), r.queue.Wait(forever)) })
}

func (r rig) launches() {
	contenders := []bench.Contender{r.launchEmpty(), r.client.contender("zeoffload", "event")}
	for _, tool := range []string{clpeer.Intel, clpeer.PoCL} {
		peer := bench.Must(clpeer.Open(tool))
		defer func() { bench.Check(peer.Close()) }()
		empty, one := bench.Must(bench.Must(peer.Build(kernels, "")).Kernel("empty")), []int{1}
		contenders = append(contenders, repeated(tool, func(int32) error { return cmp.Or(empty.Launch(one, one), peer.Finish()) }))
	}
	results := compare(batch, contenders...)
	show(func(t *bench.Table) {
		t.Add("empty launch and wait, from Go", []bench.Result{results[0], results[2], results[3]})
		t.Add("the same from C, through the loader", results[1:])
	})
}

func (r rig) overhead() {
	set, out := bench.Must(r.module.Kernel("set")), bench.Must(r.device.Alloc(device.HostMemory, 4))
	view, buffer := bench.Must(device.View[int32](out)), device.Pointer(out)
	fromGo := repeated("Go API", func(i int32) error {
		err := r.queue.Launch(set, single, buffer, device.Value(i))
		if err == nil {
			err = r.queue.Wait(forever)
		}
		if err == nil && view[0] != i {
			err = fmt.Errorf("the kernel wrote %d; want %d", view[0], i)
		}
		return err
	})
	show(func(t *bench.Table) {
		t.Add("set an argument, launch and wait", compare(batch, fromGo, r.client.contender("the same calls from C", "list")))
	})
}

func (r rig) allocations() {
	unpooled := bench.Must(r.adapter.Open(device.WithPoolSize(0)))
	on := func(name string, d *device.Device) bench.Contender {
		return repeated(name, func(int32) error {
			m, err := d.Alloc(device.DeviceMemory, 4096)
			return errors.Join(err, m.Free())
		})
	}
	show(func(t *bench.Table) {
		t.Add("allocate and free 4 KiB", compare(batch, on("pooled", r.device), on("by the driver", unpooled)))
	})
	bench.Check(unpooled.Close())
}

func (r rig) copies() {
	const size = 64 << 20
	from, to := bytes.Repeat([]byte{1, 2, 3, 4}, size/4), make([]byte, size)
	a, b := bench.Must(r.device.Alloc(device.DeviceMemory, size)), bench.Must(r.device.Alloc(device.DeviceMemory, size))
	spare := make([]byte, size)
	memcpy := bench.Contender{Name: "memcpy", Run: func() error {
		C.memcpy(unsafe.Pointer(&spare[0]), unsafe.Pointer(&from[0]), size)
		return nil
	}}
	show(func(t *bench.Table) {
		row := func(title string, enqueue func() error) {
			t.Add(title, compare(1, bench.Contender{Name: "zeoffload", Run: func() error { return errors.Join(enqueue(), r.queue.Wait(forever)) }}, memcpy))
		}
		row("64 MiB to the device", func() error { return r.queue.Write(a, from) })
		row("64 MiB on the device", func() error { return r.queue.Copy(b, a) })
		row("64 MiB from the device", func() error { return r.queue.Read(to, b) })
	})
	if !bytes.Equal(from, to) {
		bench.Check(errors.New("the copies changed the data"))
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	bench.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// idling starts just after launches that have had every worker busy.
func (r rig) idling() {
	empty := bench.Must(r.module.Kernel("empty"))
	inC := bench.Must(r.client.do("event", batch))
	bench.Check(repeated("", func(int32) error {
		return cmp.Or(r.queue.Launch(empty, device.Grid{Groups: device.Dim{X: 4096}}), r.queue.Wait(forever))
	}).Run())
	inGo := cpuTime()
	time.Sleep(time.Second)
	fmt.Printf("CPU time in the idle second after %d launches: %s in Go, %s in the C client\n",
		batch, bench.Format(cpuTime()-inGo), bench.Format(bench.Must(r.client.do("event", 0))-inC))
}
