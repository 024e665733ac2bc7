// Package liboffload implements LLVM 22's Offload API (OffloadAPI.h) on package plugin, so
// that programs written for LLVM's liboffload run on zeoffload's devices.
//
// Each method of Session is the C function with the prefix "ol", and takes the same
// parameters. It checks its own handles and pointers, and returns an error whose C code
// CodeOf gives. package libzeoffload exports the methods under their C names:
//
//	olCreateQueue(device, &queue)    becomes    session.CreateQueue(device, &queue)
//
// Everything here is safe for concurrent use.
package liboffload

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/internal/offload/loaderlock"
	"github.com/zeoffload/zeoffload/internal/support/handle"
	"github.com/zeoffload/zeoffload/internal/support/interval"
	"github.com/zeoffload/zeoffload/internal/support/queuepool"
	"github.com/zeoffload/zeoffload/plugin"
)

// Library counts the calls of olInit and olShutDown. The zero value is ready to use.
type Library struct {
	// LoaderLock is held while the devices are found.
	LoaderLock loaderlock.Lock
	// Open opens each session's plugin. If it is nil, the plugin has no options.
	Open func() (*plugin.Plugin, error)

	mu      sync.Mutex
	users   int
	session atomic.Pointer[Session]
}

// Session is all that exists between the first olInit and the last olShutDown.
type Session struct {
	plugin    *plugin.Plugin
	devices   func() []*target // finds the devices at its first call; the last is the host
	noDevices error            // if devices returns none, the reason

	objects handle.Table[object]

	mu          sync.Mutex
	closing     sync.WaitGroup // queues that were destroyed while they had work
	closed      bool
	lateFailure error // the first failure of such a queue, for olShutDown to return
}

var errUninitialized = errorf(Uninitialized, "olInit has not been called")

// Init is olInit.
func (l *Library) Init() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 {
		p, err := l.open()
		if err != nil {
			return err
		}
		s := &Session{plugin: p}
		s.devices = loaderlock.OnceValue(l.LoaderLock, s.discover)
		l.session.Store(s)
	}
	l.users++
	return nil
}

func (l *Library) open() (*plugin.Plugin, error) {
	if l.Open == nil {
		return plugin.Open()
	}
	return l.Open()
}

// release counts one call of olShutDown. If that was the last user, it returns the session to close.
func (l *Library) release() (*Session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 {
		return nil, errUninitialized
	}
	l.users--
	if l.users > 0 {
		return nil, nil
	}
	return l.session.Swap(nil), nil
}

// ShutDown is olShutDown. The last call runs the destructors of the programs that are left.
func (l *Library) ShutDown() error {
	s, err := l.release() // closing unloads shared libraries, so it is done without the lock that olInit needs
	if s == nil {
		return err
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.closing.Wait()
	return errors.Join(s.lateFailure, s.plugin.Close())
}

// Session returns the current session.
func (l *Library) Session() (*Session, error) {
	if s := l.session.Load(); s != nil {
		return s, nil
	}
	return nil, errUninitialized
}

// Handle stands for an object, such as a queue. A handle that is stale, or of another type, is an error.
type Handle uintptr

// object is anything that has a handle.
type object interface {
	// kind returns the type's name, and the code for a bad handle of it. It must work on a nil pointer.
	kind() (name string, invalid Code)
}

func (*platform) kind() (string, Code) { return "platform", InvalidPlatform }
func (*target) kind() (string, Code)   { return "device", InvalidDevice }
func (*queue) kind() (string, Code)    { return "queue", InvalidQueue }
func (*event) kind() (string, Code)    { return "event", InvalidEvent }
func (*program) kind() (string, Code)  { return "program", InvalidArgument }
func (*symbol) kind() (string, Code)   { return "symbol", InvalidArgument }

func (s *Session) add(o object) Handle { return Handle(s.objects.Add(o)) }

// lookUp returns the object of a handle, or the API's error for a bad handle of type T.
func lookUp[T object](s *Session, h Handle) (T, error) {
	o, _ := s.objects.Get(uintptr(h))
	return as[T](h, o)
}

// remove ends a handle and returns its object. Of several callers that race, just one succeeds.
func remove[T object](s *Session, h Handle) (T, error) {
	if found, err := lookUp[T](s, h); err != nil { // a handle of another type must stay live
		return found, err
	}
	o, _ := s.objects.Remove(uintptr(h))
	return as[T](h, o)
}

// as returns the object of a handle as a T. o is nil if the handle is not live.
func as[T object](h Handle, o object) (T, error) {
	found, ok := o.(T)
	if ok {
		return found, nil
	}
	name, invalid := found.kind()
	if h == 0 {
		return found, errorf(InvalidNullHandle, "the %s is null", name)
	}
	return found, errorf(invalid, "the handle is not that of a live %s", name)
}

type platform struct {
	handle       Handle
	name, vendor string
	backend      uint32
}

// target is a device, or the host.
type target struct {
	handle     Handle
	platform   *platform
	properties device.Properties
	isHost     bool // the host uses the CPU device's memory and queues
	open       func() (*plugin.Device, error)
	idleQueues queuepool.Pool[device.Queue] // for the calls that are given no queue

	mu          sync.Mutex
	allocations map[uint64]allocation // by address
	registered  interval.Map[*registration]
}

// discover lists the visible devices and then the host, and gives each a handle.
func (s *Session) discover() (targets []*target) {
	const backendLevelZero, backendHost = 3, 4 // of ol_platform_backend_t
	add := func(p *platform, t *target, selector plugin.Selector) {
		t.platform = p
		t.allocations = map[uint64]allocation{}
		t.open = sync.OnceValues(func() (*plugin.Device, error) { return s.plugin.Device(selector) })
		t.handle = s.add(t)
		targets = append(targets, t)
	}
	levelZero := &platform{name: "Level Zero", vendor: "zeoffload", backend: backendLevelZero}
	levelZero.handle = s.add(levelZero)
	host := &platform{name: "Host", vendor: "zeoffload", backend: backendHost}
	host.handle = s.add(host)

	visible, err := s.plugin.Visible()
	cpu, cpuErr := s.plugin.Device(plugin.CPU)
	s.noDevices = errors.Join(err, cpuErr)
	if s.noDevices != nil {
		return nil
	}
	for _, choice := range visible {
		add(levelZero, &target{properties: choice.Properties}, choice.Selector)
	}
	add(host, &target{properties: cpu.Properties(), isHost: true}, plugin.CPU)
	return targets
}

// IterateDevices is olIterateDevices. visit may call the library.
func (s *Session) IterateDevices(visit func(Handle) bool) error {
	if visit == nil {
		return errorf(InvalidNullPointer, "Callback is null")
	}
	for _, t := range s.devices() {
		if goOn := visit(t.handle); !goOn {
			break
		}
	}
	return s.noDevices
}
