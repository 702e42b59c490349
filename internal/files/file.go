package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

// readSize makes the check that follows each read a small cost.
const readSize = 64 << 10

var errChanged = errors.New("it was changed while it was read; load it again once it is complete")

// file is one file, or standard input.
type file struct {
	name    string
	account *ledger.Source
	// pipe is nil for a file that is opened by its name.
	pipe     io.Reader
	describe func(*service.Message)
	// opened is a regular file as it was when reading began, and otherwise nil.
	opened fs.FileInfo
	// progress is nil without a checkpoint.
	progress *progress
	finish   sync.Once
}

// place is where a row starts.
type place struct {
	file *file
	// count is the row's number in its file, and line is 0 if the scanner has no lines.
	count, line int
}

func (p place) String() string {
	if p.line > 0 {
		return fmt.Sprintf("%s line %d", p.file.name, p.line)
	}
	return fmt.Sprintf("%s row %d", p.file.name, p.count)
}

// open returns the file's bytes, and counts them as progress when they are taken.
func (f *file) open(files fs.FS) (io.ReadCloser, error) {
	content := io.NopCloser(f.pipe)
	if f.pipe == nil {
		handle, err := files.Open(f.name)
		if err != nil {
			return nil, err
		}
		info, err := handle.Stat()
		if err != nil {
			return nil, errors.Join(err, handle.Close())
		}
		if p := f.progress; p != nil && (p.Size != info.Size() || !p.Modified.Equal(info.ModTime())) {
			return nil, errors.Join(errChanged, handle.Close())
		}
		content, f.describe = handle, fileMetadata(f.name, info)
		if info.Mode().IsRegular() {
			content, f.opened = steadyFile{handle, info}, info
		}
	}
	return progressReader{bufio.NewReaderSize(content, readSize), content, f.account}, nil
}

// isAsOpened reports whether info is of the very file that was read, with no write since.
func isAsOpened(opened, info fs.FileInfo) bool {
	return os.SameFile(opened, info) && opened.Size() == info.Size() && opened.ModTime().Equal(info.ModTime())
}

// steadyFile gives only bytes that the file held when it was opened. Without
// that, a cut would pass for the file's end, and half a row for a whole one.
type steadyFile struct {
	fs.File
	opened fs.FileInfo
}

func (s steadyFile) Read(p []byte) (int, error) {
	n, readErr := s.File.Read(p)
	info, err := s.Stat()
	if err != nil {
		return 0, err
	}
	if !isAsOpened(s.opened, info) {
		return 0, errChanged
	}
	return n, readErr
}

// progressReader measures progress in the file's own bytes, before any
// decompression. It stands above the large buffer, whose reading ahead is not progress.
type progressReader struct {
	io.Reader
	io.Closer
	account *ledger.Source
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.account.Advance(n)
	return n, err
}

// fileMetadata boxes the values once, and not for each row.
func fileMetadata(name string, info fs.FileInfo) func(*service.Message) {
	modified := info.ModTime().UTC()
	var path, unix, text any = name, modified.Unix(), modified.Format(time.RFC3339)
	return func(message *service.Message) {
		// A dead letter brings back the metadata of the file that it first came from.
		if _, has := message.MetaGetMut(metaPath); !has {
			message.MetaSetMut(metaPath, path)
			message.MetaSetMut("mod_time_unix", unix)
			message.MetaSetMut("mod_time", text)
		}
	}
}

// conclude is for a file whose rows were all delivered. It fails the run if the
// name now leads to something that was not read, and otherwise may delete it.
func (f *file) conclude(files *service.FS, deletes bool) {
	if f.opened == nil {
		return
	}
	info, err := files.Stat(f.name)
	switch {
	case err == nil && !isAsOpened(f.opened, info):
		f.account.Fail("%s: was replaced or changed during the run, so what it holds now was not sent; it is left in place", f.name)
	case deletes:
		if err := files.Remove(f.name); err != nil {
			f.account.Fail("%s: was delivered, but not deleted: %v", f.name, err)
		}
	}
}
