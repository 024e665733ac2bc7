package libzeoffload

import (
	"fmt"
	"os"

	"github.com/zeoffload/zeoffload/plugin"
)

// constructors are the arguments of Extend, in order.
var constructors []func() plugin.Extension

// Extend adds an extension to the library. Call it from an init function.
//
// libomptarget, each session of liboffload and the driver library may all be in one process, and each has a
// life cycle of its own. So each calls newExtension when it starts. The driver library calls neither
// Observe nor Close, and libomptarget never calls Close.
func Extend(newExtension func() plugin.Extension) { constructors = append(constructors, newExtension) }

func newExtensions() (extensions []plugin.Extension) {
	for _, construct := range constructors {
		extensions = append(extensions, construct())
	}
	return extensions
}

// openWith opens a plugin with extensions. It prints what was left out, as the C APIs have no call that tells.
func openWith(open func(...plugin.Option) (*plugin.Plugin, error), extensions []plugin.Extension) (*plugin.Plugin, error) {
	p, err := open(plugin.WithExtensions(extensions...))
	if err != nil {
		return nil, err
	}
	for _, reason := range p.LeftOut() {
		fmt.Fprintf(os.Stderr, "zeoffload: left out: %v\n", reason)
	}
	return p, nil
}
