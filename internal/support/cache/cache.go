// Package cache keeps built binaries on disk, so that an image is compiled only on its first load. Each entry
// is a file that is named by a hash of everything that affects the build:
//
//	key := cache.KeyOf(code, options)
//	binary, found := c.Get(key)   // if not found, build it and call c.Put(key, binary)
//
// The cache is private to the user, bounded in size, and safe to share between processes. A damaged entry is
// treated as absent. Deleting the cache costs only the time to build again.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/memfile"
	"github.com/zeoffload/zeoffload/internal/support/settings"
)

// ErrOff is Open's error when the user has turned the cache off.
var ErrOff = errors.New(settings.CacheSize + " is 0")

// Key names an entry.
type Key [sha256.Size]byte

// KeyOf hashes its parts into a key. They must include everything that affects the result.
func KeyOf(parts ...[]byte) Key {
	h := sha256.New()
	for _, part := range parts {
		h.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(part))))
		h.Write(part)
	}
	return Key(h.Sum(nil))
}

// Cache is one folder of entries.
type Cache struct {
	dir   string
	limit int64
}

// Open returns the cache that the environment names, creating its folder.
func Open() (*Cache, error) {
	values := settings.Current()
	if values.CacheSize == 0 {
		return nil, ErrOff
	}
	c := &Cache{values.CacheDir, int64(values.CacheSize)}
	if c.dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		c.dir = filepath.Join(base, "zeoffload")
	}
	return c, os.MkdirAll(c.dir, 0o700)
}

func (c *Cache) path(key Key) string { return filepath.Join(c.dir, hex.EncodeToString(key[:])) }

// trailer returns the trailer of an entry: its key, and a checksum of its data.
func trailer(key Key, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(key[:], crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// Get returns an entry, or false if it is absent or damaged.
func (c *Cache) Get(key Key) ([]byte, bool) {
	// O_NONBLOCK keeps us from blocking if someone has put a pipe in the entry's place.
	f, err := os.OpenFile(c.path(key), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !isOurs(info) {
		return nil, false
	}
	entry := make([]byte, info.Size())
	end := len(entry) - len(key) - crc32.Size
	if _, err := f.ReadAt(entry, 0); err != nil || end < 0 || !bytes.Equal(entry[end:], trailer(key, entry[:end])) {
		return nil, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(f.Name(), now, now) // a failure affects only the order of eviction
	}
	return entry[:end:end], true
}

// isOurs reports whether only this user could have written a file. An entry is native code that we will run,
// and the folder may be writable by others.
func isOurs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && int(stat.Uid) == os.Geteuid() && info.Mode()&0o022 == 0
}

// Put stores an entry. It then evicts the least recently used entries until the cache is within its limit.
func (c *Cache) Put(key Key, data []byte) error {
	if int64(len(data)) > c.limit {
		return fmt.Errorf("%d bytes are more than the whole cache holds (%s)", len(data), settings.CacheSize)
	}
	entry := slices.Concat(data, trailer(key, data))
	if err := memfile.CheckSize(len(entry)); err != nil {
		return err
	}
	f, err := os.CreateTemp(c.dir, filepath.Base(c.path(key))+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(entry)
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), c.path(key))
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return c.trim()
}

// entryName matches only the cache's own files, as the user may have chosen a folder that has other files too.
var entryName = regexp.MustCompile(`^[0-9a-f]{64}(\.[0-9]+)?$`)

// trim removes the oldest entries beyond the limit, and the temporary files that killed writers left.
func (c *Cache) trim() error {
	all, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var entries []fs.FileInfo
	for _, e := range all {
		if !entryName.MatchString(e.Name()) {
			continue
		}
		if info, err := e.Info(); err == nil { // another process may have evicted it
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range entries {
		total += info.Size()
		evict := total > c.limit
		if unfinished := filepath.Ext(info.Name()) != ""; unfinished {
			evict = time.Since(info.ModTime()) > time.Hour // its writer was killed
		}
		if !evict {
			continue
		}
		if err := os.Remove(filepath.Join(c.dir, info.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
