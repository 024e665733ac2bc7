package elfscan_test

import (
	"fmt"
	"log"
	"os"

	"github.com/zeoffload/zeoffload/elfscan"
)

func ExampleScan() {
	binary, err := os.ReadFile("../testdata/images/order.tgllp.zebin") // from Intel's GPU driver
	if err != nil {
		log.Fatal(err)
	}
	symbols, err := elfscan.Scan(binary, elfscan.Constructor)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range symbols {
		fmt.Println(s.Priority, s.Readable())
	}
	// Output:
	// 101 _GLOBAL__I_000101
	// 200 _GLOBAL__I_000200
	// 300 _GLOBAL__I_000300
	// 65535 _GLOBAL__sub_I_order_cpp
}

func ExampleDecode() {
	symbols, err := elfscan.Decode([]string{"count", "__fini_array_object__Z5afterv_99f7a56660fd58bb_101"}, elfscan.Destructor)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(symbols[0].Kind, symbols[0].Readable(), "has priority", symbols[0].Priority)
	// Output: destructor after() has priority 101
}
