// Package survey reads a config as a whole, which no single component can. It
// works out the route that rows take, and names each arrangement that could lose
// a row or hang. Lint and start-up both ask it.
package survey

import (
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// The kinds of component, as the engine names them.
const (
	kindInput     = "input"
	kindBuffer    = "buffer"
	kindProcessor = "processor"
	kindOutput    = "output"
)

// component is a node of a config's tree.
type component struct {
	kind, name string
	// path is where it stands in its file, as in "output.broker.outputs.0".
	path string
	// config is the value under its name, with no defaults filled in.
	config   any
	children []*component
}

// field returns nil for a field that is not set.
func (c *component) field(path ...string) any { return dig(c.config, path...) }

func dig(value any, path ...string) any {
	for _, name := range path {
		fields, _ := value.(map[string]any)
		value = fields[name]
	}
	return value
}

// isSet reports whether a field's value turns something on.
func isSet(value any) bool { return !slices.Contains([]any{nil, false, 0, "", "0s"}, scalar(value)) }

// scalar makes any value comparable.
func scalar(value any) any {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return value
}

func (c *component) is(kind string, names ...string) bool {
	return c.kind == kind && slices.Contains(names, c.name)
}

func (c *component) childrenOf(kind string) []*component {
	return slices.DeleteFunc(slices.Clone(c.children), func(child *component) bool { return child.kind != kind })
}

// find returns the components of the tree that match, each once for every way that leads to it.
func (c *component) find(matches func(*component) bool) (found []*component) {
	if matches(c) {
		found = append(found, c)
	}
	for _, child := range c.children {
		found = append(found, child.find(matches)...)
	}
	return found
}

func (c *component) has(matches func(*component) bool) bool { return len(c.find(matches)) > 0 }

type resourceKey struct{ kind, label string }

// Resources holds the resources that streams may refer to. Its zero value is empty.
type Resources struct {
	byLabel map[resourceKey]*component
}

// Stream is one config's input, buffer, pipeline and output.
type Stream struct{ root *component }

// Read returns the stream of a config in YAML, and keeps the config's resources.
func (r *Resources) Read(schema *service.ConfigSchema, config []byte) (Stream, error) {
	if r.byLabel == nil {
		r.byLabel = map[resourceKey]*component{}
	}
	root := new(component)
	err := schema.NewStreamConfigWalker().WalkComponentsYAML(config, func(walked *service.WalkedComponent) error {
		section, _, _ := strings.Cut(walked.Path, ".")
		parent := root
		if strings.HasSuffix(section, "_resources") {
			parent = new(component)
		}
		err := parent.adopt(walked)
		if parent != root && len(parent.children) > 0 {
			r.byLabel[resourceKey{walked.ComponentType, walked.Label}] = parent.children[0]
		}
		return err
	})
	return Stream{root}, err
}

// adopt adds a walked component and all that is beneath it.
func (c *component) adopt(walked *service.WalkedComponent) error {
	whole, err := walked.ConfigAny()
	if err != nil {
		return err
	}
	child := &component{kind: walked.ComponentType, name: walked.Name, path: walked.Path, config: dig(whole, walked.Name)}
	c.children = append(c.children, child)
	if err := walked.WalkComponents(child.adopt); err != nil {
		return err
	}
	return service.ErrSkipComponents
}

// resolve returns a copy of the tree in which each reference has its resource as a child.
func (r *Resources) resolve(c *component, visiting []*component) *component {
	resolved := *c
	resolved.children = nil
	children := c.children
	if label, isLabel := c.config.(string); isLabel && c.name == "resource" {
		if resource := r.byLabel[resourceKey{c.kind, label}]; resource != nil && !slices.Contains(visiting, resource) {
			children = append(slices.Clip(children), resource)
		}
	}
	for _, child := range children {
		resolved.children = append(resolved.children, r.resolve(child, append(visiting, child)))
	}
	return &resolved
}

// OutputLabels returns the labels of all output resources.
func (r *Resources) OutputLabels() (labels []string) {
	for key := range r.byLabel {
		if key.kind == kindOutput {
			labels = append(labels, key.label)
		}
	}
	slices.Sort(labels)
	return labels
}
