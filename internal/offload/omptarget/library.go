package omptarget

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// library is a registered executable or shared library. Its image and entries are copied,
// because dlclose may unmap the originals while another thread is loading them.
type library struct {
	descriptor *Descriptor
	image      *image.Image  // or nil
	noImage    error         // why image is nil
	original   profile.Image // where image was copied from
	entries    []entry
	isMain     bool // it is the executable

	// These read the image on first use.
	exports      func() (*exports, error)
	strongNames  func() []string // its definitions that are not weak or inline
	placeholders func() []string // its placeholders for type_info objects; see rtti.go

	// The runtime's lock guards these.
	programs []*program // one for each device that has loaded it
	gone     bool       // it was unregistered
}

// entry pairs a host address with a symbol of the image. An entry of size zero is a target region.
type entry struct {
	name          string
	address, size uint64
	flags         uint32
}

// Register is __tgt_register_lib. The image is loaded when a device is next used.
func (r *Runtime) Register(d *Descriptor) error {
	l := &library{descriptor: d, isMain: r.host.InExecutable(unsafe.Pointer(d))}
	l.exports = sync.OnceValues(l.readExports)
	l.strongNames = sync.OnceValue(l.readStrongNames)
	l.placeholders = sync.OnceValue(l.readPlaceholders)
	const entrySize = uint64(unsafe.Sizeof(hostEntry{}))
	for at := d.entries; at < d.entriesEnd; at += entrySize {
		switch e := hostAt[hostEntry](at); {
		case e.reserved != 0 || at+entrySize > d.entriesEnd:
			return errors.New("the program's offload entries are in an old format; build it with clang 22 or later")
		case e.kind != kindOpenMP:
		case e.flags&entryRequires != 0:
			const shared = requiresReverseOffload | requiresUnifiedAddress | requiresSharedMemory
			if before := r.requires.Or(e.data); before&shared != 0 && e.data&shared != 0 && (before^e.data)&shared != 0 {
				return errors.New("the program's files disagree on requires unified_address, unified_shared_memory or reverse_offload")
			}
			if e.data&requiresSharedMemory != 0 && r.host.ShareMemory != nil {
				r.host.ShareMemory()
			}
		case e.address != 0:
			l.entries = append(l.entries, entry{unix.BytePtrToString(e.name), e.address, e.size, e.flags})
		}
	}
	var raw deviceImage
	l.image, raw, l.noImage = chooseImage(unsafe.Slice(d.images, d.imageCount))
	if l.image != nil {
		r.noteCompiler(l.image)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.libraries = append(r.libraries, l)
	r.noteChange()
	l.original = profile.Image{ID: r.changes.Load(), Address: raw.start, Size: raw.end - raw.start}
	return nil
}

// chooseImage returns a copy of one of a library's images, and the original. It prefers SPIR-V, which every device takes.
func chooseImage(images []deviceImage) (*image.Image, deviceImage, error) {
	var usable []*image.Image
	var originals []deviceImage // of each usable one
	var failures []error
	for _, raw := range images {
		found, err := image.Parse(hostBytes(raw.start, raw.end-raw.start))
		usable = append(usable, found...)
		originals = append(originals, slices.Repeat([]deviceImage{raw}, len(found))...)
		failures = append(failures, err)
	}
	if len(usable) == 0 {
		const advice = "the program has no image for spirv64-intel (see -fopenmp-targets)"
		if err := errors.Join(failures...); err != nil {
			return nil, deviceImage{}, fmt.Errorf("%s: %w", advice, err)
		}
		return nil, deviceImage{}, errors.New(advice)
	}
	i := max(slices.IndexFunc(usable, func(i *image.Image) bool { return i.Format == image.SPIRV }), 0)
	chosen := usable[i]
	chosen.Data = bytes.Clone(chosen.Data)
	return chosen, originals[i], nil
}

// noteChange is called, with r.mu held, when the list of libraries has changed.
//
// It hides the devices from a program that has no usable image. That program's regions
// run on the host, so its data constructs would copy stale values back from a device.
func (r *Runtime) noteChange() {
	usable := slices.ContainsFunc(r.libraries, func(l *library) bool { return l.image != nil })
	needed := slices.ContainsFunc(r.libraries, func(l *library) bool { return len(l.entries) > 0 })
	r.hidden.Store(needed && !usable)
	r.changes.Add(1)
}

func (r *Runtime) registered() []*library {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.libraries)
}

// whyHidden returns the reason that noteChange hid the devices.
func (r *Runtime) whyHidden() error {
	for _, l := range r.registered() {
		if l.image == nil {
			return l.noImage
		}
	}
	return errors.New("there is no device")
}

// Unregister is __tgt_unregister_lib. It runs the image's destructors on each
// device that loaded it.
func (r *Runtime) Unregister(d *Descriptor) error {
	r.mu.Lock()
	var programs []*program
	if i := slices.IndexFunc(r.libraries, func(l *library) bool { return l.descriptor == d }); i >= 0 {
		l := r.libraries[i]
		l.gone = true
		programs = l.programs
		r.libraries = slices.Delete(r.libraries, i, i+1)
		r.noteChange()
	}
	for _, p := range programs {
		p.uninstall()
	}
	r.mu.Unlock()

	var errs []error
	for _, p := range slices.Backward(programs) {
		observed := p.beginUnload()
		errs = append(errs, p.unload())
		observed.end()
	}
	return errors.Join(errs...)
}

// UnregisterAll unregisters every image, the newest first.
func (r *Runtime) UnregisterAll() (err error) {
	r.mu.Lock()
	libraries := slices.Clone(r.libraries)
	r.mu.Unlock()
	for _, l := range slices.Backward(libraries) {
		err = errors.Join(err, r.Unregister(l.descriptor))
	}
	return err
}

// noteCompiler records whether clang 22 or 23 built an image, which the size of a kernel environment shows.
func (r *Runtime) noteCompiler(img *image.Image) {
	if i := slices.IndexFunc(img.Globals, func(g image.Global) bool { return strings.HasSuffix(g.Name, environmentSuffix) }); i >= 0 {
		r.fromClang22.Store(img.Globals[i].Size == environmentSize22)
	}
}
