package main

import (
	"os"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func Example() {
	main()
	// Output:
	// the table is ready
	// [9 25 49]
}
