package compiler

// A portable binary has a variant for each level of the architecture, so that it loads on any processor with no
// C compiler. A variant's target names the extensions that the C compiler was allowed to use, and no model. A
// process looks only for the targets of the levels whose extensions it has, so it never runs code that it can't.
//
// Code that calls maths functions also depends on where the process gets them. A level then has a variant for
// each source of maths functions.

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/zeoffload/zeoffload/internal/binfmt/cpubinary"
	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/cache"
)

// level is a set of extensions that many models of processor share.
type level struct {
	name     string
	features []string
}

// optionsFor returns the options of one variant. Of the environment's settings, only the size of sub-groups affects them.
func (o *options) optionsFor(l level, maths mathsSource) *options {
	variant := &options{features: l.features, vectorBits: widestVectors(l.features), maths: maths, link: o.link, portable: true}
	variant.subgroupSize = o.subgroupSize
	variant.chooseTarget()
	return variant
}

// usableTargets lists the targets of the code that this process can run as it is, best first.
func (o *options) usableTargets() []cache.Key {
	var targets []cache.Key
	if !o.portable {
		targets = append(targets, o.key())
	}
	sources := []mathsSource{noMaths, o.maths}
	if o.maths == vectorMaths {
		sources = append(sources, sharedMaths)
	}
	for _, l := range slices.Backward(levels) {
		// The user's limit on the width holds for a saved binary, but not while one is being made.
		isAllowed := o.portable || widestVectors(l.features) <= o.vectorBits
		if !isAllowed || !includes(o.features, l.features...) {
			continue
		}
		for _, maths := range sources {
			targets = append(targets, o.optionsFor(l, maths).variantKey())
		}
	}
	return targets
}

// compilePortable builds every variant, and uses the best for this process.
func (b *Binary) compilePortable(cc *cCompiler, in *Input, o *options) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	byLevel := make([][]*object, len(levels))
	for i, l := range levels {
		group.Go(func() (err error) {
			byLevel[i], err = b.compileLevel(cc, in, o, l)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	objects := slices.Concat(byLevel...)
	objects[0].SPIRV = b.Code // the first is the outer binary, and the rest are its variants
	binaries := make([][]byte, len(objects))
	for i, built := range objects {
		var err error
		binaries[i], err = built.finish(cc)
		if err != nil {
			return err
		}
	}
	data, err := cpubinary.Bundle(binaries[0], binaries[1:], nil)
	if err != nil {
		return err
	}
	f, err := cpubinary.Open(data)
	if err != nil {
		return err
	}
	if used := b.use(f, o); !used {
		return errors.New("a bug in the CPU device's compiler: no variant of a portable binary suits this process")
	}
	return nil
}

// compileLevel builds the variants of one level. It starts with the best source of maths functions, and
// goes on to a plainer one only if the code turned out to need the last.
func (b *Binary) compileLevel(cc *cCompiler, in *Input, o *options, l level) ([]*object, error) {
	var objects []*object
	for maths := max(o.maths, sharedMaths); maths > noMaths; maths-- {
		src, err := spirv.Parse(b.Code) // a parsed module serves only one goroutine
		if err != nil {
			return nil, err
		}
		face, err := src.Interface()
		if err != nil {
			return nil, err
		}
		built, err := b.compile(cc, in, src, face, o.optionsFor(l, maths))
		if err != nil {
			return nil, err
		}
		needed, err := neededMaths(built.data)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the output of %s: %w", cc.path, err)
		case needed > maths:
			return nil, fmt.Errorf("the output of %s needs %v, but was built for %v", cc.path, needed, maths)
		case maths != lentMaths: // whose functions come from no library
			maths = needed
		}
		variant := o.optionsFor(l, maths)
		built.Target = variant.variantKey()
		built.Notes = append(built.Notes, fmt.Sprintf("portable code for %s, with %d-bit vectors and %v", l.name, variant.vectorBits, maths))
		objects = append(objects, built)
	}
	return objects, nil
}

// neededMaths tells which libraries a shared object needs. It was linked with --as-needed.
func neededMaths(object []byte) (mathsSource, error) {
	f, err := elffile.Open(object)
	if err != nil {
		return 0, err
	}
	libraries, err := f.ImportedLibraries()
	switch {
	case slices.ContainsFunc(libraries, func(name string) bool { return strings.HasPrefix(name, "libmvec.") }):
		return vectorMaths, err
	case len(libraries) > 0:
		return sharedMaths, err
	}
	return noMaths, err
}
