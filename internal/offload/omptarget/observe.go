package omptarget

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
	"github.com/zeoffload/zeoffload/internal/offload/omptarget/profile"
)

// This file tells observers of constructs, routines and images, and observe_operations.go of the work within those.
// With no observer there is no span, and all that the rest of the package does is to test for one.

// Observe adds an observer of the work that begins from now on.
func (r *Runtime) Observe(o profile.Observer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := []profile.Observer{o}
	if earlier := r.observers.Load(); earlier != nil {
		all = slices.Concat(*earlier, all)
	}
	r.observers.Store(&all)
}

func (r *Runtime) isObserved() bool { return r.observers.Load() != nil }

// span is an event in progress.
type span struct {
	profile.Event
	observers []profile.Observer
	privates  []mapping // of a region: the copies of its private variables
}

func beginSpan(observers []profile.Observer, e profile.Event) *span {
	s := &span{Event: e, observers: observers}
	for _, o := range observers {
		o.Begin(&s.Event)
	}
	s.Start = time.Now()
	return s
}

// beginRoot begins an event that has no parent. The runtime must be observed.
func (t *target) beginRoot(e profile.Event) *span {
	e.Device = t.number
	return beginSpan(*t.runtime.observers.Load(), e)
}

// begin begins an operation within s.
func (s *span) begin(e profile.Event) *span {
	e.Parent = &s.Event
	e.Device = s.Device
	return beginSpan(s.observers, e)
}

// end does nothing if s is nil.
func (s *span) end() {
	if s == nil {
		return
	}
	s.Duration = time.Since(s.Start)
	for _, o := range s.observers {
		o.End(&s.Event)
	}
}

// siteKey tells sites apart by their text, as a library that is loaded later may reuse an address.
type siteKey struct{ name, source, kernel string }

// site returns the Site of a directive or a routine. where may be nil, and only a region has a kernel.
func (r *Runtime) site(name string, where *Location, kernel string) *profile.Site {
	key := siteKey{name: name, kernel: kernel}
	if where != nil {
		key.source = unix.BytePtrToString(where.text)
	}
	site, known := r.sites.Load(key)
	if !known {
		site, _ = r.sites.LoadOrStore(key, newSite(key, where))
	}
	return site.(*profile.Site)
}

func newSite(key siteKey, where *Location) *profile.Site {
	site := &profile.Site{Name: key.name, Source: key.source}
	if function, line, ok := cxxname.Region(key.kernel); ok { // this much is known without -g
		site.Function = function
		site.Position = "line " + line
	}
	if where == nil {
		return site
	}
	if file, function, position := splitSource(where.text); file != unknown {
		line, _, _ := strings.Cut(position, ":")
		site.Position = file + ":" + line
		if site.Function == "" {
			site.Function = function
		}
	}
	return site
}

// beginRegion begins the event of the region whose host address is id.
func (t *target) beginRegion(where *Location, id uint64, args *KernelArgs) *span {
	var kernel string
	t.mu.Lock()
	if r := t.regions[id]; r != nil {
		kernel = r.name
	}
	t.mu.Unlock()
	e := profile.Event{Kind: profile.Region, Site: t.runtime.site("target", where, kernel), Items: int(args.count), Teams: args.teams[0], TripCount: args.tripCount}
	if int32(e.Teams) < 0 { // there is no teams construct
		e.Teams = 1
	}
	if args.version >= versionEnvironmentLast { // the last item is not the program's
		e.Items--
	}
	return t.beginRoot(e)
}

// beginData begins the event of a data directive.
func (t *target) beginData(directive Data, where *Location, count int) *span {
	d := &dataDirectives[directive]
	return t.beginRoot(profile.Event{Kind: d.kind, Site: t.runtime.site(d.name, where, ""), Items: count})
}

// beginRoutine begins the event of a routine of omp.h. It returns nil if nothing observes the runtime.
func (t *target) beginRoutine(name string) *span {
	if !t.runtime.isObserved() {
		return nil
	}
	return t.beginRoot(profile.Event{Kind: profile.Routine, Site: t.runtime.site(name, nil, "")})
}

// beginLoad begins the event of an attempt to load a library. It returns nil if nothing observes it, or it has no device code.
func (t *target) beginLoad(l *library) *span {
	if !t.runtime.isObserved() || l.hasNothingToLoad() {
		return nil
	}
	return t.beginRoot(profile.Event{Kind: profile.Load, Site: t.runtime.site("load image", nil, "")})
}

// endLoad ends that event, with the programs that the attempt installed.
func (s *span) endLoad(installed []*program) {
	if s == nil {
		return
	}
	for _, p := range installed {
		s.Images = append(s.Images, p.library.original)
	}
	s.end()
}

// beginUnload is like beginLoad, for a program that was installed.
func (p *program) beginUnload() *span {
	t := p.target
	if !t.runtime.isObserved() || p.module == nil {
		return nil
	}
	return t.beginRoot(profile.Event{Kind: profile.Unload, Site: t.runtime.site("unload image", nil, ""), Images: []profile.Image{p.library.original}})
}
