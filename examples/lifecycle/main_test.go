package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func Example() {
	if err := run(plugin.CPU); err != nil {
		fmt.Println(err)
	}
	// Output:
	// constructor: buckets end at 25, 50, 75 and 100
	// kernel: values  [3 99 42 17 64 25 80 8]
	// kernel: buckets [0 3 1 0 2 1 3 0]
	// destructor: the buckets hold 3, 2, 1 and 2
}
