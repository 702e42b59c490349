package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"
)

var (
	wholeVariable = regexp.MustCompile(`^\$\{(\w+)\}$`)
	// escapesAlone is how people type a separator that is no letter, once the shell has taken their quotes.
	escapesAlone = regexp.MustCompile(`^(\\[tnr]|\\x[0-7][[:xdigit:]]|\\u[[:xdigit:]]{4})+$`)
)

func (b *builtConfig) setAll(c *cli.Context) error {
	for _, setting := range c.StringSlice(flagSet) {
		if err := b.set(setting); err != nil {
			return err
		}
	}
	return nil
}

// set applies one --set. Its errors leave the value out, which may be a secret.
func (b *builtConfig) set(setting string) error {
	field, text, found := strings.Cut(setting, "=")
	if !found || field == "" {
		return fmt.Errorf("--%s takes FIELD=VALUE", flagSet)
	}
	if secretSetting.MatchString(setting) {
		return fmt.Errorf("--%s %s: a secret must not be an argument, where others can see it; put it in a variable, and set its own field to that, as in 'large_rows.sas_token=${NAME}'", flagSet, field)
	}
	path := strings.Split(field, ".")
	targets, isList, err := b.holdersOf(path)
	value := parseValue(text)
	if isList && len(path) == 1 && !strings.HasPrefix(text, "[") {
		// Not through YAML, to which #N/A is a comment and !x a tag.
		var items []any
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, textValue(item))
		}
		value = items
	}
	for _, target := range targets {
		for _, name := range path[:len(path)-1] {
			if _, isObject := target[name].(fields); !isObject {
				target[name] = fields{}
			}
			target = target[name].(fields)
		}
		target[path[len(path)-1]] = value
	}
	return err
}

// parseValue reads YAML for a list, an object or a quoted string. Anything else is one plain value, as in | or 1.234,5.
func parseValue(text string) any {
	var document yaml.Node
	if strings.IndexAny(text, `[{"'`) == 0 && yaml.Unmarshal([]byte(text), &document) == nil {
		return valueOf(document.Content[0])
	}
	return plainValue(text)
}

func valueOf(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range node.Content {
			if item.Kind == yaml.ScalarNode {
				list = append(list, textValue(item.Value))
			} else {
				list = append(list, valueOf(item))
			}
		}
		return list
	case node.Kind == yaml.MappingNode:
		object := fields{}
		for pair := range slices.Chunk(node.Content, 2) {
			object[pair[0].Value] = valueOf(pair[1])
		}
		return object
	case node.Style == 0:
		return plainValue(node.Value)
	}
	return textValue(node.Value)
}

// plainValue keeps what YAML would change, such as NULL, 007 and 1.10, as it was typed.
func plainValue(text string) any {
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return number
	} else if text == "true" || text == "false" {
		return text == "true"
	} else if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil && escapesAlone.MatchString(text) {
		text = unescaped
	}
	return textValue(text)
}

func textValue(text string) any {
	if name := wholeVariable.FindStringSubmatch(text); name != nil {
		return variable(name[1])
	} else if strings.Contains(text, "\n") {
		// The library's own choice, a block, loses a line feed at the start.
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return text
}

// holdersOf returns the parts of the config in which a path starts, and whether it starts at a list.
func (b *builtConfig) holdersOf(path []string) (_ []fields, isList bool, _ error) {
	for _, s := range b.shortcuts {
		// The csv input's name for it, which the scanner lacks.
		if s.name == "csv" && path[0] == "delimiter" {
			path[0] = "custom_delimiter"
		}
		view, _ := s.spec(s.name)
		data, err := view.TemplateData()
		if err != nil {
			return nil, false, err
		}
		if at := slices.IndexFunc(data.Fields, func(f service.TemplateDataPluginField) bool { return f.FullName == path[0] }); at >= 0 {
			return s.all, data.Fields[at].Type == "array", nil
		}
	}
	// The engine's lint names a field that does not exist.
	return []fields{b.root}, false, nil
}
