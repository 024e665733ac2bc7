package main

import (
	"math"
	"math/rand/v2"
)

// seed chooses the first clusters by k-means++: the further a pixel is from those chosen so far, the likelier
// it is to be next. It looks at a sample of the pixels, and returns fewer than k if that has fewer colours.
func seed(pixels []pixel, k int) []Cluster {
	const sampleSize = 1 << 14
	random := rand.New(rand.NewPCG(1, 2)) // fixed, so that a picture always gives the same result
	sample := pixels
	if len(pixels) > sampleSize {
		sample = make([]pixel, sampleSize)
		for i := range sample {
			sample[i] = pixels[random.IntN(len(pixels))]
		}
	}
	distances := make([]int, len(sample)) // squared, to the nearest cluster
	for i := range distances {
		distances[i] = math.MaxInt
	}
	var clusters []Cluster
	next := sample[random.IntN(len(sample))]
	for {
		clusters = append(clusters, Cluster{Color: [4]float32{float32(next[0]), float32(next[1]), float32(next[2]), float32(next[3])}})
		total := 0
		for i, p := range sample {
			distances[i] = min(distances[i], squaredDistance(p, next))
			total += distances[i]
		}
		if len(clusters) == k || total == 0 {
			return clusters
		}
		next = sample[indexAt(distances, random.IntN(total))]
	}
}

// indexAt lays the weights end to end, and returns the index of the one that covers a position.
func indexAt(weights []int, position int) int {
	i := 0
	for position >= weights[i] {
		position -= weights[i]
		i++
	}
	return i
}

func squaredDistance(a, b pixel) (sum int) {
	for i := range a {
		difference := int(a[i]) - int(b[i])
		sum += difference * difference
	}
	return sum
}
