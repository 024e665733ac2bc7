package ctordtor_test

import (
	"fmt"
	"log"

	"github.com/zeoffload/zeoffload/ctordtor"
	"github.com/zeoffload/zeoffload/elfscan"
)

func ExampleRunOrder() {
	names := []string{"__fini_array_object_b_200", "__fini_array_object_a_101", "__fini_array_object_c_200"}
	symbols, err := elfscan.Decode(names, elfscan.Destructor)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range ctordtor.RunOrder(symbols) {
		fmt.Println(s.Priority, s.Readable())
	}
	// Output:
	// 200 c
	// 200 b
	// 101 a
}
