// Command kmeans reduces a PNG to a few colours, which it finds by k-means clustering on the device:
//
//	go run ./examples/kmeans -k 8 photo.png poster.png
//
// The kernels are in kmeans.cl. zeoffload gen wrote kernels_gen.go and kernels_gen.bin from them.
package main

//go:generate go tool zeoffload gen kmeans.cl

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"log"
	"os"

	"github.com/zeoffload/zeoffload/plugin"
)

func main() {
	log.SetFlags(0)
	k := flag.Int("k", 8, "the number of colours, from 1 to 256")
	flag.Parse()
	if flag.NArg() != 2 || *k < 1 || *k > 256 {
		log.Fatal("usage: kmeans [-k 1..256] IN.png OUT.png")
	}
	if err := run(flag.Arg(0), flag.Arg(1), *k); err != nil {
		log.Fatal(err)
	}
}

func run(input, output string, k int) (err error) {
	data, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	p, err := plugin.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	dev, err := p.Device(plugin.Default)
	if err != nil {
		return err
	}
	poster, clusters, err := quantize(dev, picture, k)
	if err != nil {
		return err
	}
	for _, c := range clusters {
		rgba := c.rounded()
		fmt.Printf("#%02x%02x%02x%02x %9d pixels\n", rgba.R, rgba.G, rgba.B, rgba.A, c.Pixels)
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, poster); err != nil {
		return err
	}
	return os.WriteFile(output, encoded.Bytes(), 0o666)
}
