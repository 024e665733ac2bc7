package image_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

func TestABombIsRefusedWithLittleMemory(t *testing.T) {
	zlibZeros := compress(withZlib, make([]byte, 32<<20))
	sizedFrame := slices.Concat([]byte("\x28\xb5\x2f\xfd\xc0\x38"), le.AppendUint64(nil, 1<<40), zstdZeros(1 << 17)[6:])
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"over an image's limit":  {ccobOf(3, withZstd, 2<<30, 0, zstdZeros(2<<30)), "it decompresses to 2147483648 bytes; the limit is 1073741824"},
		"out of proportion":      {ccobOf(2, withZstd, 1<<30, 0, zstdZeros(1<<30)), "the limit for a file of 32798 bytes is 67108864"},
		"zstd that understates":  {ccobOf(3, withZstd, 1000, 0, zstdZeros(8<<30)), "doesn't decompress to the 1000 bytes"},
		"zlib that understates":  {ccobOf(1, withZlib, 1000, 0, zlibZeros), "doesn't decompress to the 1000 bytes"},
		"a size that wraps":      {ccobOf(3, withZlib, -1, 0, zlibZeros), "18446744073709551615 bytes; the limit"},
		"SYCL with no size":      {syclBinary(zstdZeros(2 << 30)), "it decompresses to 2147483648 bytes; the limit"},
		"SYCL with a false size": {syclBinary(sizedFrame), "it decompresses to 1099511627776 bytes; the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.InProportion(t, 0, func() { refuses(t, c.data, c.want) })
		})
	}
}

// padded returns a compressed bundle that expands to size bytes.
func padded(size int) []byte {
	plain := hipBundle("k")
	return ccob(3, withZstd, append(plain, make([]byte, size-len(plain))...))
}

func TestTheLimitOnDecompressionIsForTheWholeFile(t *testing.T) {
	member := part{"m", padded(16 << 20)}
	members := slices.Repeat([]part{member}, 4)
	equal(t, "images in 64 MiB", 4, len(parse(t, library(members...))))

	members = append(members, member)
	refuses(t, library(members...), "the file decompresses to 83886080 bytes or more")

	ballast := part{"text", bytes.Repeat([]byte("x"), 80<<20/256)}
	equal(t, "images in 256 times the file", 5, len(parse(t, library(append(members, ballast)...))))
}

func TestCompressionCountsAsALevelOfContainer(t *testing.T) {
	data := kernelNamed("k")
	for range 8 {
		data = ccob(3, withZlib, data)
	}
	equal(t, "depth", 8, len(parse(t, data)[0].Containers))
	refuses(t, ccob(3, withZlib, data), "deeper than 8")
}

func TestABundlesEntriesCannotMultiplyTheWork(t *testing.T) {
	data := kernelNamed("k")
	for range 7 {
		data = bundle(append([]part{{"", data}}, make([]part, 29)...)...)
		for i := range 30 {
			copy(data[32+24*i:], data[32:56])
		}
	}
	for _, file := range [][]byte{data, ccob(3, withZstd, data)} {
		testenv.InProportion(t, len(data), func() { refuses(t, file, "overlap") })
	}
}
