package harness_test

import (
	"fmt"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/harness"
	"github.com/zeoffload/zeoffload/plugin"
)

// A vendor's main function passes os.Args[1:] and its extensions, and exits with the result.
func ExampleMain() {
	announce := plugin.Extension{
		Name: "announce",
		Observe: func(_ device.Properties, a device.Activity) error {
			if a.Kind == device.Constructing || a.Kind == device.Destructing {
				fmt.Println("ran", a.Functions)
			}
			return nil
		},
	}
	code := harness.Main([]string{"run", "../testdata/images/hello.spv", "--device", "cpu", "--kernel", "entry"}, announce)
	fmt.Println("exit code", code)
	// Output:
	// 1
	// ran [before()]
	// 2
	// 3
	// ran [after()]
	// exit code 0
}
