package files

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
)

const (
	checkpointVersion = 1
	saveInterval      = 200 * time.Millisecond
	startAnew         = "delete it to send everything from the start"
)

// job is a checkpoint's content, in the format that docs/files.md describes.
type job struct {
	Version int `json:"version"`
	// Queues and Settings are what the position is good for: where the rows go, and how they are cut from the files.
	Queues   string            `json:"queues"`
	Settings map[string]string `json:"settings"`
	Files    []*progress       `json:"files"`

	Stored       int64       `json:"stored"`
	DeadLettered int64       `json:"dead_lettered"`
	Elsewhere    int64       `json:"elsewhere"`
	Blank        int64       `json:"blank"`
	Rejected     fault.Tally `json:"rejected"`
	Messages     int64       `json:"messages"`
}

// progress is how far one file has got. Rows are numbered from 1, as its scanner gives them.
// A position in bytes would not do inside gzip, so a resumed run scans past what is settled.
type progress struct {
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	// The first Read rows are settled, except those in Open. Ended means that the file has no more.
	Read  int   `json:"read"`
	Open  []int `json:"open"`
	Ended bool  `json:"ended"`
	// HasRejected keeps a later run from deleting the file.
	HasRejected bool `json:"has_rejected"`

	open map[int]bool
}

func (p *progress) isDone() bool { return p.Ended && len(p.open) == 0 }

// checkpoint keeps a job on disk. A nil one keeps nothing. mu guards the fields below
// it and each file's progress, and saving keeps an older state from landing last.
type checkpoint struct {
	path   string
	lock   *flock.Flock
	ledger *ledger.Ledger
	saving sync.Mutex

	mu  sync.Mutex
	job job
	// isAbandoned keeps the file as it stands, once the run has found fault with it.
	isSaved, isAbandoned bool
}

func openCheckpoint(path string, settings map[string]string, account *ledger.Ledger) (*checkpoint, error) {
	c := &checkpoint{path: path, lock: flock.New(path + ".lock"), ledger: account}
	if isLocked, err := c.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot be written: %w", err)
	} else if !isLocked {
		return nil, errors.New("is in use by another run; wait for that one, or give each run its own")
	}
	c.job = job{Version: checkpointVersion, Queues: account.Route().Queues, Settings: settings, Rejected: fault.Tally{}}
	if err := c.load(); err != nil {
		return nil, errors.Join(err, c.lock.Unlock())
	}
	return c, nil
}

func (c *checkpoint) load() error {
	text, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var head struct {
		Version int `json:"version"`
	}
	saved := job{Rejected: fault.Tally{}}
	switch {
	case json.Unmarshal(text, &head) == nil && head.Version > checkpointVersion:
		return fmt.Errorf("has format version %d, from a later release; use that release, or %s", head.Version, startAnew)
	case head.Version != checkpointVersion || json.Unmarshal(text, &saved) != nil || slices.Contains(saved.Files, nil) || saved.Rejected == nil:
		return errors.New("is cut short, or is not a checkpoint; check the path, or " + startAnew)
	case saved.Queues != c.job.Queues:
		return fmt.Errorf("is for a load to %s; give this load its own", saved.Queues)
	}
	// Only the saved settings are compared, so that a later release may add more.
	for _, name := range slices.Sorted(maps.Keys(saved.Settings)) {
		if saved.Settings[name] != c.job.Settings[name] && slices.ContainsFunc(saved.Files, func(p *progress) bool { return p.Read > 0 }) {
			return fmt.Errorf("was made with another value of %s, which may cut the files into other rows; set that back, or %s", name, startAnew)
		}
	}
	for _, p := range saved.Files {
		p.open = map[int]bool{}
		for _, number := range p.Open {
			p.open[number] = true
		}
	}
	saved.Settings = c.job.Settings
	c.job = saved
	return nil
}

// hasFinishedAFile tells whether a file may be missing because an earlier run deleted it.
func (c *checkpoint) hasFinishedAFile() bool {
	return c != nil && slices.ContainsFunc(c.job.Files, (*progress).isDone)
}

// resume returns each file's progress, or an error if the checkpoint is not for these very files.
func (c *checkpoint) resume(matches []match, deletes bool) ([]*progress, error) {
	all := make([]*progress, len(matches))
	if c == nil {
		return all, nil
	}
	unmatched := map[string]*progress{}
	for _, p := range c.job.Files {
		unmatched[p.Path] = p
	}
	for i, m := range matches {
		path, err := filepath.Abs(m.path)
		if err != nil {
			return nil, err
		}
		path = strings.ToValidUTF8(path, "\uFFFD")
		known := unmatched[path]
		switch {
		case !m.info.Mode().IsRegular():
			return nil, fmt.Errorf("cannot keep a position in %s, which is no regular file", m.path)
		case known == nil:
			known = &progress{Path: path, open: map[int]bool{}}
			c.job.Files = append(c.job.Files, known)
		case known.Read > 0 && (known.Size != m.info.Size() || !known.Modified.Equal(m.info.ModTime())):
			return nil, fmt.Errorf("is for %s as it was before it changed; %s", m.path, startAnew)
		}
		known.Size, known.Modified, known.Ended = m.info.Size(), m.info.ModTime().UTC(), known.Ended && known.Read > 0
		all[i] = known
		delete(unmatched, path)
	}
	for _, path := range slices.Sorted(maps.Keys(unmatched)) {
		if p := unmatched[path]; p.Read > 0 && (!deletes || !p.isDone()) {
			return nil, fmt.Errorf("is for %s, which is not among the files now; give this load its own", path)
		}
	}
	c.ledger.Restore(map[ledger.Fate]int64{
		ledger.Stored: c.job.Stored, ledger.DeadLettered: c.job.DeadLettered, ledger.Elsewhere: c.job.Elsewhere, ledger.Blank: c.job.Blank,
	}, c.job.Rejected, c.job.Messages)
	return all, c.save()
}

// change runs under the lock, and has the result saved soon.
func (c *checkpoint) change(apply func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	apply()
	c.isSaved = false
}

// begin reports false for a row that an earlier run settled.
func (c *checkpoint) begin(p *progress, number int) (isDue bool) {
	isDue = true
	c.change(func() {
		if number > p.Read {
			p.Read, p.open[number] = number, true
		}
		isDue = p.open[number]
	})
	return isDue
}

// settle is for a fate that no later run could better. The code is that of a rejection.
func (c *checkpoint) settle(p *progress, number int, fate ledger.Fate, code fault.Code) {
	c.change(func() {
		delete(p.open, number)
		switch fate {
		case ledger.Stored:
			c.job.Stored++
		case ledger.DeadLettered:
			c.job.DeadLettered++
		case ledger.Blank:
			c.job.Blank++
		case ledger.Rejected:
			c.job.Rejected[string(code)]++
			p.HasRejected = true
		default:
			c.job.Elsewhere++
		}
	})
}

// save writes beside the file and renames, so that a kill leaves the old state or the new.
func (c *checkpoint) save() error {
	if c == nil {
		return nil
	}
	c.saving.Lock()
	defer c.saving.Unlock()
	text, err := c.snapshot()
	if text == nil || err != nil {
		return err
	}
	file, err := os.Create(c.path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.path)
}

// snapshot returns nil if nothing has changed.
func (c *checkpoint) snapshot() ([]byte, error) {
	messages := c.ledger.Totals().Messages
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isSaved || c.isAbandoned {
		return nil, nil
	}
	for _, p := range c.job.Files {
		p.Open = slices.Sorted(maps.Keys(p.open))
	}
	c.job.Messages, c.isSaved = messages, true
	return json.Marshal(&c.job, json.Deterministic(true))
}

// finish saves a file as done, and reports whether it may then be deleted. The
// ledger has its last rows as delivered, though they may not all have been noted here.
func (c *checkpoint) finish(p *progress) (mayDelete bool) {
	c.change(func() {
		clear(p.open)
		mayDelete = !p.HasRejected && !c.isAbandoned
	})
	return c.save() == nil && mayDelete
}

func (c *checkpoint) abandon() { c.change(func() { c.isAbandoned = true }) }

func (c *checkpoint) close() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.save(), c.lock.Unlock())
}
