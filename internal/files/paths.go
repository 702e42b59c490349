package files

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// match is a file that an entry of paths names.
type match struct {
	path string
	info fs.FileInfo
}

// findFiles returns each file once. It fails for any entry that gives no file, before a row is sent,
// unless files may be gone because an earlier run deleted them.
func findFiles(files fs.FS, entries []string, mayBeGone bool) ([]match, error) {
	if len(entries) == 0 {
		return nil, errors.New("names no file")
	}
	var all []match
	seen := map[string]bool{}
	for _, entry := range entries {
		matches, err := filesOf(files, entry)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", entry, err)
		}
		if len(matches) == 0 && !mayBeGone {
			return nil, fmt.Errorf("%q matches no file", entry)
		}
		for _, m := range matches {
			if clean := filepath.Clean(m.path); !seen[clean] {
				all, seen[clean] = append(all, m), true
			}
		}
	}
	return all, nil
}

func filesOf(files fs.FS, entry string) (matches []match, _ error) {
	paths, err := expand(files, entry)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		info, err := fs.Stat(files, path)
		// The engine gives back a name that is no pattern, whether or not it exists.
		if path == entry && errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			matches = append(matches, match{path, info})
		}
	}
	return matches, nil
}

func expand(files fs.FS, entry string) ([]string, error) {
	// A name such as "report[1].csv" is a file before it is a pattern.
	info, err := fs.Stat(files, entry)
	switch {
	case err == nil && info.IsDir():
		return listVisible(files, entry)
	case err == nil:
		return []string{entry}, nil
	}
	paths, err := service.Globs(files, entry)
	if strings.Contains(entry, "**") {
		slices.Sort(paths)
	}
	return paths, err
}

// listVisible leaves out hidden files, such as macOS's .DS_Store and Spark's checksums.
func listVisible(files fs.FS, directory string) (paths []string, _ error) {
	children, err := fs.ReadDir(files, directory)
	for _, child := range children {
		if !strings.HasPrefix(child.Name(), ".") {
			paths = append(paths, filepath.Join(directory, child.Name()))
		}
	}
	return paths, err
}
