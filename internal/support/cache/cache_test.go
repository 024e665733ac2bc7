package cache_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

var check = testenv.Check

const entrySize = 300 << 10

func entry(i int) (cache.Key, []byte) {
	return cache.KeyOf([]byte{byte(i)}), bytes.Repeat([]byte{byte(i)}, entrySize)
}

// open gives a cache of 1 MiB, which holds three entries.
func open(t *testing.T) (c *cache.Cache, files func() []string) {
	dir := filepath.Join(t.TempDir(), "new")
	t.Setenv(settings.CacheDir, dir)
	t.Setenv(settings.CacheSize, "1")
	c, err := cache.Open()
	check(t, err)
	return c, func() []string {
		paths, err := filepath.Glob(filepath.Join(dir, "*"))
		check(t, err)
		return paths
	}
}

func has(t *testing.T, c *cache.Cache, i int) bool {
	key, want := entry(i)
	got, found := c.Get(key)
	if found && !bytes.Equal(got, want) {
		t.Errorf("entry %d is wrong", i)
	}
	return found
}

func age(t *testing.T, paths []string) {
	for _, path := range paths {
		info, err := os.Stat(path)
		check(t, err)
		check(t, os.Chtimes(path, time.Time{}, info.ModTime().Add(-2*time.Hour)))
	}
}

func TestTheLeastRecentlyUsedGoFirstAndOthersFilesStay(t *testing.T) {
	c, files := open(t)
	notes := filepath.Join(os.Getenv(settings.CacheDir), "notes")
	check(t, os.WriteFile(notes, make([]byte, 2<<20), 0o600))
	for i := range 4 {
		check(t, c.Put(entry(i)))
		age(t, files())
		has(t, c, 0)
	}
	if got := fmt.Sprint(has(t, c, 0), has(t, c, 1), has(t, c, 2), has(t, c, 3), len(files())); got != "true false true true 4" {
		t.Errorf("the entries and the number of files are %s", got)
	}
}

func TestTheCacheIsPrivateAndIgnoresEntriesThatOthersCouldWrite(t *testing.T) {
	c, files := open(t)
	check(t, c.Put(entry(1)))
	for _, path := range []string{files()[0], filepath.Dir(files()[0])} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others (%v)", path, err)
		}
	}
	check(t, os.Chmod(files()[0], 0o666))
	if has(t, c, 1) {
		t.Error("it took an entry that anyone could write")
	}
}

func TestADamagedEntryIsAbsent(t *testing.T) {
	c, files := open(t)
	check(t, c.Put(entry(2)))
	other, err := os.ReadFile(files()[0])
	check(t, errors.Join(err, os.Remove(files()[0])))
	for name, damage := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"flipped": func(data []byte) []byte {
			data[9] ^= 1
			return data
		},
		"another's": func([]byte) []byte { return other },
	} {
		check(t, c.Put(entry(1)))
		data, err := os.ReadFile(files()[0])
		check(t, err)
		check(t, os.WriteFile(files()[0], damage(data), 0o600))
		if has(t, c, 1) {
			t.Errorf("it took an entry that is %s", name)
		}
	}
}

// A limit on file size makes a write fail, as a full disk does.
func TestAFailedWriteLeavesNothing(t *testing.T) {
	c, files := open(t)
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	signal.Ignore(syscall.SIGXFSZ)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: entrySize / 2, Max: limit.Max}))
	err := c.Put(entry(1))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) || len(files()) > 0 {
		t.Errorf("got %v, and the files %v", err, files())
	}
}

const writerVariable = "CACHE_TEST_WRITER"

// TestMain also acts as the writer process that the next test starts and kills.
func TestMain(m *testing.M) {
	if os.Getenv(writerVariable) == "" {
		os.Exit(m.Run())
	}
	c, err := cache.Open()
	for i := 0; err == nil; i++ {
		err = c.Put(entry(i % 5))
		if i == 10 {
			fmt.Println("under way")
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func TestWritersShareTheCacheAndCanBeKilled(t *testing.T) {
	c, files := open(t)
	var group sync.WaitGroup
	for range 4 {
		writer := exec.Command(os.Args[0])
		writer.Env = append(os.Environ(), writerVariable+"=1")
		writer.Stderr = os.Stderr
		out, err := writer.StdoutPipe()
		check(t, errors.Join(err, writer.Start()))
		group.Go(func() {
			_, err := out.Read(make([]byte, 1))
			for i := range 100 {
				has(t, c, i%5)
			}
			if err := errors.Join(err, writer.Process.Kill()); err != nil {
				t.Errorf("a writer ended by itself (%v)", err)
				return
			}
			if err := writer.Wait(); err.Error() != "signal: killed" {
				t.Errorf("a writer ended by itself (%v)", err)
			}
		})
	}
	group.Wait()
	key, _ := entry(1)
	check(t, os.WriteFile(fmt.Sprintf("%s/%x.123", os.Getenv(settings.CacheDir), key), []byte("half"), 0o600)) // in case no writer was killed halfway through a write
	age(t, files())
	check(t, c.Put(entry(9)))
	if !has(t, c, 9) || len(files()) > 3 {
		t.Errorf("the files are %v; want three entries at most", files())
	}
}
