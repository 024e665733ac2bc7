package image_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/zeoffload/zeoffload/image"
)

func ExampleReadFile() {
	images, err := image.ReadFile("../testdata/images/order.host.o")
	if err != nil {
		log.Fatal(err)
	}
	for _, img := range images {
		fmt.Printf("%s for %s, in %q\n", img.Description, img.Triple, img.Containers)
		for _, k := range img.Kernels {
			fmt.Println(k.Name, "takes", len(k.Params), "arguments")
		}
	}
	// Output:
	// SPIR-V 1.4 for spirv64-intel, in [".llvm.offloading of x86_64 object" "OffloadBinary v1"]
	// scale takes 2 arguments
	// spirv$device$init takes 0 arguments
	// spirv$device$fini takes 0 arguments
}

func ExampleParse_notAnImage() {
	_, err := image.Parse([]byte("BC\xc0\xde"))
	fmt.Println(errors.Is(err, image.ErrInvalidBinary))
	fmt.Println(err)
	// Output:
	// true
	// LLVM bitcode (link an LTO object first, or compile it without -flto; translate device code with llvm-spirv); expected SPIR-V, an LLVM offload container, a host binary that embeds one, or a native device binary
}
