package image

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// In total, a file's compressed parts may expand to maxExpansion times the file's size, or to freeExpansion
// bytes, whichever is more.
const (
	maxExpansion  = 256
	freeExpansion = 64 << 20
)

const (
	zstdMagic        = "\x28\xb5\x2f\xfd"
	zstdMaxBlockSize = 128 << 10
)

// decompressor decompresses the streams of one file. It checks each stream's declared size against the limits
// first, and never produces more than that size.
type decompressor struct {
	input, output uint64 // bytes of the file, and bytes expanded so far
	decoder       *zstd.Decoder
}

func (d *decompressor) close() {
	if d.decoder != nil {
		d.decoder.Close()
	}
}

// reserve counts size more bytes of output against the limits.
func (d *decompressor) reserve(size uint64) error {
	if size > maxImageSize {
		return invalidf("it decompresses to %d bytes; the limit is %d", size, maxImageSize)
	}
	d.output += size
	limit := min(max(maxExpansion*d.input, freeExpansion), maxFileSize)
	if d.output > limit {
		return invalidf("the file decompresses to %d bytes or more; the limit for a file of %d bytes is %d "+
			"(build it without compression)", d.output, d.input, limit)
	}
	return nil
}

// zlib decompresses the stream at the start of data, which must produce exactly size bytes. It also returns the
// number of bytes of data that it consumed.
func (d *decompressor) zlib(data []byte, size uint64) (plain []byte, used int, err error) {
	if err := d.reserve(size); err != nil {
		return nil, 0, err
	}
	source := bytes.NewReader(data) // an io.ByteReader, so zlib doesn't read ahead
	r, err := zlib.NewReader(source)
	if err != nil {
		return nil, 0, streamError("zlib", err)
	}
	out := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
	if _, err := out.ReadFrom(io.LimitReader(r, int64(size)+1)); err != nil {
		return nil, 0, streamError("zlib", err)
	}
	if uint64(out.Len()) != size {
		return nil, 0, sizeError("zlib", size)
	}
	return out.Bytes(), len(data) - source.Len(), nil
}

// zstd is like zlib, for one zstd frame.
func (d *decompressor) zstd(data []byte, size uint64) (plain []byte, used int, err error) {
	if err := d.reserve(size); err != nil {
		return nil, 0, err
	}
	frame, _, err := cutZstdFrame(data)
	if err != nil {
		return nil, 0, err
	}
	plain, err = d.decodeZstd(frame, size)
	if err == nil && uint64(len(plain)) != size {
		err = sizeError("zstd", size)
	}
	return plain, len(frame), err
}

// bareZstd is like zstd, for a frame whose container doesn't give the decompressed size.
func (d *decompressor) bareZstd(data []byte) (plain []byte, used int, err error) {
	frame, bound, err := cutZstdFrame(data)
	if err != nil {
		return nil, 0, err
	}
	if err := d.reserve(bound); err != nil {
		return nil, 0, err
	}
	plain, err = d.decodeZstd(frame, bound)
	return plain, len(frame), err
}

func (d *decompressor) decodeZstd(frame []byte, bound uint64) (plain []byte, err error) {
	if d.decoder == nil {
		// DecodeAll uses its output as the window, so a large window costs nothing.
		d.decoder, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(maxFileSize))
		if err != nil {
			return nil, err
		}
	}
	plain, err = d.decoder.DecodeAll(frame, make([]byte, 0, bound))
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, sizeError("zstd", bound)
	case err != nil:
		return nil, streamError("zstd", err)
	}
	return plain, nil
}

// cutZstdFrame returns the frame at the start of data, and an upper bound on its decompressed size. A frame
// doesn't record its own length, so this walks its blocks (RFC 8878, section 3.1.1).
func cutZstdFrame(data []byte) (frame []byte, bound uint64, err error) {
	const blockHeaderSize, checksumSize = 3, 4
	const rawBlock, runLengthBlock = 0, 1
	var h zstd.Header
	if err := h.Decode(data); err != nil {
		return nil, 0, streamError("zstd", err)
	}
	if h.Skippable {
		return nil, 0, streamError("zstd", zstd.ErrMagicMismatch)
	}
	at := h.HeaderSize
	last := false
	for !last && at+blockHeaderSize <= len(data) {
		header := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
		kind, size := header>>1&3, header>>3
		last = header&1 != 0
		stored := size
		expanded := zstdMaxBlockSize
		switch kind {
		case rawBlock:
			expanded = size
		case runLengthBlock:
			stored = 1
			expanded = size
		}
		at += blockHeaderSize + stored
		bound += uint64(expanded)
	}
	if h.HasCheckSum {
		at += checksumSize
	}
	if !last || at > len(data) {
		return nil, 0, streamError("zstd", io.ErrUnexpectedEOF)
	}
	if h.HasFCS {
		bound = h.FrameContentSize
	}
	return data[:at], bound, nil
}

func streamError(method string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalidf("truncated %s data", method)
	}
	return invalidf("damaged %s data: %w", method, err)
}

func sizeError(method string, size uint64) error {
	return invalidf("damaged %s data: it doesn't decompress to the %d bytes that its header gives", method, size)
}
