package main

import (
	"image"
	"image/color"
	"os"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugintest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

// bands has three bands of colour. In each, the columns are darker and lighter than the band's mean by turns.
func bands(means []color.NRGBA) *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, 50, 33)) // not a multiple of the size of a group
	for y := range 33 {
		for x := range 50 {
			c := means[y/11]
			c.G = c.G - 3 + uint8(x%2*6)
			picture.SetNRGBA(x, y, c)
		}
	}
	return picture
}

var means = []color.NRGBA{{200, 10, 10, 255}, {10, 200, 10, 255}, {10, 10, 200, 128}}

func TestEachBandBecomesItsMean(t *testing.T) {
	poster, clusters, err := quantize(plugintest.Device(t), bands(means), 3)
	if err != nil {
		t.Fatal(err)
	}
	for y := range 33 {
		for x := range 50 {
			if got := poster.At(x, y); got != means[y/11] {
				t.Fatalf("pixel %d,%d is %v; want %v", x, y, got, means[y/11])
			}
		}
	}
	for _, c := range clusters {
		if c.Pixels != 50*11 {
			t.Errorf("the cluster at %v has %d pixels; want %d", c.Color, c.Pixels, 50*11)
		}
	}
}

func TestAPictureWithFewColoursIsUnchanged(t *testing.T) {
	picture := bands(means)
	poster, clusters, err := quantize(plugintest.Device(t), picture, 256)
	if err != nil || len(clusters) != 6 {
		t.Fatalf("got %d clusters, %v; want 6", len(clusters), err)
	}
	for y := range 33 {
		for x := range 50 {
			if got, want := poster.At(x, y), picture.At(x, y); got != want {
				t.Fatalf("pixel %d,%d is %v; want %v", x, y, got, want)
			}
		}
	}
}
