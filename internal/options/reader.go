// Package options reads a component's config with one validation, which both lint and
// start-up run. It also holds the fields that the queue input and output share.
package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// Reader reads a component's config, and gathers all that is wrong with it. Each
// problem starts with its field, and quotes no value that could be a misplaced secret.
type Reader struct {
	*service.ParsedConfig
	// isLinting means that a blank value may be a variable that is not set here, and that secrets are not judged.
	isLinting bool
	problems  []error
}

// Read runs a component's parser at start-up.
func Read[Config any](parsed *service.ParsedConfig, parse func(*Reader) Config) (Config, error) {
	r := &Reader{ParsedConfig: parsed}
	config := parse(r)
	return config, errors.Join(r.problems...)
}

// IsLinting reports whether the config is only being checked, and so may lack its variables' values.
func (r *Reader) IsLinting() bool { return r.isLinting }

// Each reads the objects of a list field, which may be absent.
func (r *Reader) Each(field string, read func(*Reader)) {
	if !r.Has(field) {
		return
	}
	for _, parsed := range r.Get(r.FieldObjectList, field) {
		entry := &Reader{ParsedConfig: parsed, isLinting: r.isLinting}
		read(entry)
		for _, problem := range entry.problems {
			r.Keep(fmt.Errorf("%s: %w", field, problem))
		}
	}
}

// Keep notes an error that names its field, and reports whether there was none.
func (r *Reader) Keep(err error) bool {
	if err != nil {
		r.problems = append(r.problems, err)
	}
	return err == nil
}

// Fail notes a problem with a field.
func (r *Reader) Fail(field, format string, args ...any) {
	r.Keep(fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

// Get calls one of the Field methods, and keeps its error. The field's name may be a dotted path.
func (r *Reader) Get[T any](method func(...string) (T, error), field string) T {
	value, err := method(strings.Split(field, ".")...)
	r.Keep(err)
	return value
}

// Has reports whether the field is set. Its name may be a dotted path.
func (r *Reader) Has(field string) bool { return r.Contains(strings.Split(field, ".")...) }

// Text returns a string field, or the example if lint finds the field blank.
func (r *Reader) Text(field, example string) string {
	text := r.Get(r.FieldString, field)
	if r.isLinting && text == "" {
		return example
	}
	return text
}

// Optional returns a string field, or "" if it is absent.
func (r *Reader) Optional(field string) string {
	if !r.Has(field) {
		return ""
	}
	return r.Get(r.FieldString, field)
}

// Choice returns one of the choices, in lowercase.
func (r *Reader) Choice(field string, choices ...string) string {
	chosen := strings.ToLower(r.Text(field, choices[0]))
	if !slices.Contains(choices, chosen) {
		r.Fail(field, "must be one of %s", strings.Join(choices, ", "))
	}
	return chosen
}

// Positive returns a number from 1 to most.
func (r *Reader) Positive(field string, most int) int {
	n := r.Get(r.FieldInt, field)
	if n < 1 || n > most {
		r.Fail(field, "must be 1 to %d", most)
	}
	return n
}

// Name returns the name of a queue or a container.
func (r *Reader) Name(field string) string {
	name := r.Text(field, strings.NewReplacer("_", "-", ".", "-").Replace(field))
	if err := storage.CheckName(name); err != nil {
		r.Fail(field, "%v", err)
	}
	return name
}

// Setting returns "" only for a field that is absent. A blank one is a problem,
// since a variable that is not set must not select another way to authenticate.
func (r *Reader) Setting(field, example string) string {
	if !r.Has(field) {
		return ""
	}
	value := storage.Trim(r.Text(field, example))
	if value == "" {
		r.Fail(field, "is blank; is its environment variable set?")
	}
	return value
}

// Secret is Setting for a value that lint does not judge, since it may see only a placeholder.
func (r *Reader) Secret(field, example string) string {
	if r.isLinting && r.Has(field) {
		return example
	}
	return r.Setting(field, example)
}

// FieldPlain is FieldAny without the YAML nodes that the engine leaves in a value of no fixed type.
func (r *Reader) FieldPlain(path ...string) (plain any, _ error) {
	value, err := r.FieldAny(path...)
	if err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(value)
	if err == nil {
		err = yaml.Unmarshal(text, &plain)
	}
	return plain, err
}
