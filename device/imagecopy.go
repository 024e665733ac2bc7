package device

// WriteImage enqueues a copy of src, which must fill dst exactly. Leave src
// unchanged until a Wait has succeeded; it needn't be kept alive.
func (q *Queue) WriteImage(dst ImageObject, src []byte) error {
	return during("write image", q.transferTexels("write", dst, src, func(after bool) error {
		return q.list.WriteImage(after, dst.texels(), addressOf(src))
	}))
}

// ReadImage enqueues a copy of all of src, which must fill dst exactly. The bytes are there after a Wait.
func (q *Queue) ReadImage(dst []byte, src ImageObject) error {
	return during("read image", q.transferTexels("read", src, dst, func(after bool) error {
		return q.list.ReadImage(after, addressOf(dst), src.texels())
	}))
}

// transferTexels enqueues a copy between an image object and Go memory, which observers see under the name what.
func (q *Queue) transferTexels(what string, img ImageObject, goMemory []byte, appendCopy func(after bool) error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch err := q.checkImages(img); {
	case err != nil:
		return err
	case len(goMemory) != img.bytes():
		return invalidf("%v texels take %d bytes, but got %d", img.Desc().Size, img.bytes(), len(goMemory))
	}
	defer q.maybeSweep()
	return q.timed(&Activity{Kind: Copying, Name: what, Bytes: len(goMemory)}, func() error {
		if err := q.pin(goMemory); err != nil {
			return err
		}
		after := q.needsBarrier()
		return q.submit(true, func() error { return appendCopy(after) })
	})
}

// CopyImage enqueues a copy between image objects, or regions, of one size. It converts
// nothing, so their texels must have one size too.
func (q *Queue) CopyImage(dst, src ImageObject) error {
	return during("copy image", q.copyImage(dst, src))
}

func (q *Queue) copyImage(dst, src ImageObject) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	to, from := dst.Desc(), src.Desc()
	switch err := q.checkImages(dst, src); {
	case err != nil:
		return err
	case to.Size != from.Size || to.TexelSize() != from.TexelSize():
		return invalidf("%v texels of %d bytes can't be copied to %v of %d", from.Size, from.TexelSize(), to.Size, to.TexelSize())
	case dst.overlaps(src):
		return invalidf("the source and the destination overlap")
	}
	defer q.maybeSweep()
	return q.timed(&Activity{Kind: Copying, Name: "copy", Bytes: src.bytes()}, func() error {
		after := q.needsBarrier()
		return q.submit(false, func() error { return q.list.CopyImage(after, dst.texels(), src.texels()) })
	})
}

// overlaps is for two regions of one size.
func (img ImageObject) overlaps(other ImageObject) bool {
	for d, size := range img.size {
		if max(img.origin[d], other.origin[d])-min(img.origin[d], other.origin[d]) >= size {
			return false
		}
	}
	return img.whole == other.whole
}

// checkImages returns an error if the queue can't work on them. The caller holds q.mu.
func (q *Queue) checkImages(images ...ImageObject) error {
	if q.closed {
		return errQueueClosed
	}
	for _, img := range images {
		if err := img.checkUsable(q.device); err != nil {
			return err
		}
	}
	return nil
}
