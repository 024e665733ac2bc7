package main

import (
	"context"
	"errors"
	"image"
	"image/color"
	"math"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/plugin"
)

const (
	maxRounds = 100
	groupSize = 64
	shares    = 16 * groupSize // the work-items that add up the pixels
)

// pixel is OpenCL's uchar4: red, green, blue and alpha.
type pixel = [4]uint8

// quantize returns the picture in at most k colours, and the cluster of each colour.
func quantize(dev *plugin.Device, picture image.Image, k int) (*image.Paletted, []Cluster, error) {
	pixels := pixelsOf(picture)
	if len(pixels) == 0 || len(pixels) > math.MaxUint32 {
		return nil, nil, errors.New("the picture must have from 1 to 4,294,967,295 pixels")
	}
	poster := image.NewPaletted(picture.Bounds(), nil)
	clusters := seed(pixels, k)
	if err := cluster(dev, pixels, clusters, poster.Pix); err != nil {
		return nil, nil, err
	}
	for _, c := range clusters {
		poster.Palette = append(poster.Palette, c.rounded())
	}
	return poster, clusters, nil
}

// cluster improves the clusters until no pixel moves, and leaves the number of each pixel's cluster in labels.
func cluster(dev *plugin.Device, pixels []pixel, clusters []Cluster, labels []uint8) (err error) {
	kernels, err := LoadKernels(dev)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kernels.Unload()) }()
	queue, err := dev.NewQueue()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, queue.Close()) }()

	devPixels, pixelsErr := device.UploadBuffer(dev, device.DeviceMemory, pixels)
	devClusters, clustersErr := device.UploadBuffer(dev, device.DeviceMemory, clusters)
	devLabels, labelsErr := device.UploadBuffer(dev, device.DeviceMemory, labels)
	sums, sumsErr := device.NewBuffer[Sum](dev, device.DeviceMemory, shares*len(clusters))
	defer func() { err = errors.Join(err, devPixels.Free(), devClusters.Free(), devLabels.Free(), sums.Free()) }()
	if err := errors.Join(pixelsErr, clustersErr, labelsErr, sumsErr); err != nil {
		return err
	}

	count := uint32(len(pixels))
	k := uint32(len(clusters))
	for range maxRounds {
		err := errors.Join(
			kernels.Globals.SetChanged(0),
			kernels.Assign(queue, device.Cover(len(pixels), groupSize), devPixels, count, devClusters, k, devLabels),
			kernels.Sum(queue, device.Cover(shares, groupSize), devPixels, count, devLabels, k, sums),
			kernels.Recenter(queue, device.Cover(len(clusters), groupSize), sums, shares, k, devClusters),
			queue.Wait(context.Background()),
		)
		if err != nil {
			return err
		}
		changed, err := kernels.Globals.Changed()
		if err != nil {
			return err
		}
		if changed == 0 {
			break
		}
	}
	return errors.Join(devClusters.Read(clusters), devLabels.Read(labels))
}

func pixelsOf(picture image.Image) []pixel {
	bounds := picture.Bounds()
	pixels := make([]pixel, 0, bounds.Dx()*bounds.Dy())
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			c := color.NRGBAModel.Convert(picture.At(x, y)).(color.NRGBA)
			pixels = append(pixels, pixel{c.R, c.G, c.B, c.A})
		}
	}
	return pixels
}

func (c Cluster) rounded() color.NRGBA {
	round := func(i int) uint8 { return uint8(c.Color[i] + 0.5) }
	return color.NRGBA{R: round(0), G: round(1), B: round(2), A: round(3)}
}
