package testcase

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Find returns the files among paths, and the .toml files under its folders,
// each once. It passes over hidden files and folders.
func Find(paths []string) (files []string, err error) {
	seen := map[string]bool{}
	add := func(path string) {
		if clean := filepath.Clean(path); !seen[clean] {
			files, seen[clean] = append(files, path), true
		}
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			add(root)
			continue
		}
		root += string(filepath.Separator) // so that a link to a folder is followed
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == root:
				return err
			case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".toml"):
				add(path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
