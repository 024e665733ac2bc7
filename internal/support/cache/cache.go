// Package cache keeps built binaries on disk. It is private to the user,
// bounded in size and safe under many processes at once, and it treats a
// damaged entry as absent. Deleting it loses nothing but time.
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

// KeyOf hashes everything that affects a result.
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

// seal follows an entry's data, and ties it to its key.
func seal(key Key, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(key[:], crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// Get returns an entry, or false if it is absent or damaged.
func (c *Cache) Get(key Key) ([]byte, bool) {
	// A pipe in an entry's place must not block us.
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
	if _, err := f.ReadAt(entry, 0); err != nil || end < 0 || !bytes.Equal(entry[end:], seal(key, entry[:end])) {
		return nil, false
	}
	if now := time.Now(); now.Sub(info.ModTime()) > time.Hour {
		_ = os.Chtimes(f.Name(), now, now) // only the order of eviction depends on it
	}
	return entry[:end:end], true
}

// isOurs guards a folder that others can write to: an entry is native code.
func isOurs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && int(stat.Uid) == os.Geteuid() && info.Mode()&0o022 == 0
}

// Put stores an entry, and evicts the least recently used ones past the limit.
func (c *Cache) Put(key Key, data []byte) error {
	if int64(len(data)) > c.limit {
		return fmt.Errorf("%d bytes are more than the whole cache holds (%s)", len(data), settings.CacheSize)
	}
	entry := slices.Concat(data, seal(key, data))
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

// entryName matches our own files only: the user may have named a folder that holds others.
var entryName = regexp.MustCompile(`^[0-9a-f]{64}(\.[0-9]+)?$`)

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
