package plain

import (
	"cmp"
	gocontext "context"
	"encoding/binary"
	"slices"

	"github.com/zeoffload/zeoffload/backend"
	"github.com/zeoffload/zeoffload/internal/backend/full"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/legalize"
)

// kernel implements backend.Kernel.
type kernel struct {
	module   *module
	hardware backend.Kernel
	info     backend.KernelInfo
	params   []spirv.Param
	offsets  []uint64          // of the parameters in Launch.Args
	buffers  []legalize.Buffer // that it takes after them
}

func (k *kernel) Info() backend.KernelInfo { return k.info }

func (q *queue) Launch(l *full.Launch) error {
	k := l.Kernel.(*kernel)
	q.launch = backend.Launch{Kernel: k.hardware, Groups: l.Groups, GroupSize: l.GroupSize, GlobalOffset: l.GlobalOffset, Args: q.launch.Args[:0]}
	for i, param := range k.params {
		q.launch.Args = append(q.launch.Args, argOf(param, l.Args[k.offsets[i]:][:param.Type.Size]))
	}
	for _, buffer := range k.buffers {
		address, err := q.addressOf(buffer, k.module)
		if err != nil {
			return err
		}
		q.launch.Args = append(q.launch.Args, backend.Arg{Kind: backend.PointerArg, Address: address})
	}
	err := q.run()
	if !slices.Contains(k.buffers, legalize.Report) {
		return err
	}
	// Even after a fault, or the next launch would find this one's records.
	reportErr := q.deliverReport(l.Output)
	return cmp.Or(err, reportErr)
}

func argOf(param spirv.Param, value []byte) backend.Arg {
	switch {
	case param.Local():
		return backend.Arg{Kind: backend.LocalArg, Size: binary.NativeEndian.Uint64(value)}
	case param.Type.Kind == spirv.Pointer:
		return backend.Arg{Kind: backend.PointerArg, Address: uintptr(binary.NativeEndian.Uint64(value))}
	}
	return backend.Arg{Kind: backend.ValueArg, Value: value}
}

// addressOf returns the address of a buffer that a module's kernel takes after its own arguments.
func (q *queue) addressOf(buffer legalize.Buffer, m *module) (uintptr, error) {
	switch buffer {
	case legalize.Report:
		return q.reportAddress()
	case legalize.Heap:
		return m.context.heapAddress()
	}
	return m.segments[buffer], nil
}

// run has the back end run q.launch.
func (q *queue) run() error {
	if !q.context.info.CanAbort {
		return q.hardware.Launch(gocontext.Background(), &q.launch)
	}
	ctx, cancel := gocontext.WithCancelCause(gocontext.Background())
	defer cancel(nil)
	q.abort.Store(&cancel)
	err := q.hardware.Launch(ctx, &q.launch)
	if err != nil && ctx.Err() != nil {
		return gocontext.Cause(ctx)
	}
	return err
}

func (q *queue) Abort(reason error) {
	if cancel := q.abort.Load(); cancel != nil {
		(*cancel)(reason)
	}
}
