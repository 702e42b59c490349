package files

import (
	"io"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/scan"
)

// Substitute stands in for a config's sources in a dry run. The first input
// that is built reads its content, and the others read nothing.
type Substitute struct {
	// Content is nil if there is nothing to read.
	Content io.Reader
	claimed atomic.Bool
}

// Register replaces the file inputs with ones that keep their scanners, but open no file.
func (s *Substitute) Register(env *service.Environment) error {
	return register(env, func(config config, resources *service.Resources) service.BatchInput {
		return s.input(config, resources, func(*service.Message) {})
	})
}

// Lines returns an input of the content's lines, to which describe adds metadata.
func (s *Substitute) Lines(resources *service.Resources, describe func(*service.Message)) service.BatchInput {
	return s.input(config{batchCount: 1, open: opener(scan.Lines().Create)}, resources, describe)
}

func (s *Substitute) input(config config, resources *service.Resources, describe func(*service.Message)) *input {
	in := newInput(config, resources)
	if s.Content != nil && !s.claimed.Swap(true) {
		in.addPipe(s.Content, describe)
	}
	return in
}
