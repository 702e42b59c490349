package options

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// Linted returns the spec with a lint rule that runs the component's own parser.
// The engine lints only in Bloblang, so the rule calls a function of the given
// name, which is marked as deprecated to keep it out of the engine's lists.
// The hints are for fields that other products have, and say what to use here.
func Linted[Config any](spec *service.ConfigSpec, function string, parse func(*Reader) Config, hints map[string]string) *service.ConfigSpec {
	parameters := bloblang.NewPluginSpec().Deprecated().Param(bloblang.NewAnyParam("config"))
	err := bloblang.RegisterFunctionV2(function, parameters, func(args *bloblang.ParsedParams) (bloblang.Function, error) {
		config, err := args.Get("config")
		fields, _ := config.(map[string]any)
		return func() (any, error) { return lint(spec, fields, func(r *Reader) { parse(r) }, hints), nil }, err
	})
	if err != nil {
		// Start-up still checks everything.
		return spec
	}
	return spec.LintRule("root = " + function + "(this)")
}

func lint(spec *service.ConfigSpec, fields map[string]any, parse func(*Reader), hints map[string]string) []any {
	problems := []any{}
	for _, field := range slices.Sorted(maps.Keys(hints)) {
		if _, has := fields[field]; has {
			problems = append(problems, field+": "+hints[field])
		}
	}
	// The engine itself reports a field that is missing or of the wrong type.
	text, err := json.Marshal(fields)
	if err != nil {
		return problems
	}
	parsed, err := spec.ParseYAML(string(text), nil)
	if err != nil {
		return problems
	}
	r := &Reader{ParsedConfig: parsed, isLinting: true}
	parse(r)
	for _, problem := range r.problems {
		problems = append(problems, problem.Error())
	}
	return problems
}

// ChoiceField leaves the check to Reader.Choice. The engine's own quotes the
// value, which may be a connection string that was put in the wrong field.
func ChoiceField(name string, choices map[string]string) *service.ConfigField {
	return guarded(service.NewStringAnnotatedEnumField(name, choices)).LintRule("root = []")
}

// guarded makes `echo` hide a key, SAS URL or connection string that was put in
// a field that is no secret, while a proper value stays readable.
func guarded(field *service.ConfigField) *service.ConfigField {
	spec, isKnown := specOf(field, service.NewInternalField)
	if !isKnown {
		return field
	}
	spec.Scrubber = `root = if this.re_match("[?=]") { "!!!SECRET_SCRUBBED!!!" }`
	return service.NewInternalField(spec)
}

// specOf takes the engine's constructor only to learn the type of a field's spec,
// which is in an internal package. Another version of the engine may not yield it.
func specOf[Spec any](field *service.ConfigField, _ func(Spec) *service.ConfigField) (spec Spec, isKnown bool) {
	if wrapper, isKnown := field.XUnwrapper().(interface{ Unwrap() Spec }); isKnown {
		return wrapper.Unwrap(), true
	}
	return spec, false
}
