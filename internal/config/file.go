package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"upgrade-auditor/internal/suggest"
)

// maxFileBytes is four times what a ConfigMap holds.
const maxFileBytes = 4 << 20

// ReadFile returns the content of a configuration file.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return content, err
}

// parser fills a Config strictly, and remembers the line of each key, such as "waivers[2].expires".
type parser struct {
	path  string
	lines map[string]int
}

func (p *parser) parse(content []byte, into *Config) error {
	loader, err := yaml.NewLoader(bytes.NewReader(content))
	for documents := 0; err == nil; {
		var document yaml.Node
		if err = loader.Load(&document); err != nil || len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
			continue
		}
		if documents++; documents > 1 {
			return p.errorAt(document.Content[0], "", errors.New("the file has more than one document"))
		}
		if err := p.fill(document.Content[0], reflect.ValueOf(into).Elem(), ""); err != nil {
			return err
		}
	}
	if load, is := errors.AsType[*yaml.LoadError](err); is {
		return fmt.Errorf("%s:%d: bad YAML: %s", p.path, max(load.Mark.Line, 1), load.Message)
	} else if !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	return nil
}

func (p *parser) errorAt(node *yaml.Node, key string, err error) error {
	if key == "" {
		return fmt.Errorf("%s:%d: %w", p.path, node.Line, err)
	}
	return fmt.Errorf("%s:%d: %s: %w", p.path, node.Line, key, err)
}

func (p *parser) fill(node *yaml.Node, target reflect.Value, key string) error {
	if p.lines[key] = node.Line; node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch kind := target.Kind(); {
	case node.ShortTag() == "!!null":
	case kind == reflect.Struct || kind == reflect.Map:
		return p.fillMapping(node, target, key)
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
		for i, item := range node.Content {
			if err := p.fill(item, target.Index(i), fmt.Sprintf("%s[%d]", key, i)); err != nil {
				return err
			}
		}
	case kind == reflect.String && node.Kind == yaml.ScalarNode:
		target.SetString(node.Value) // As written, so that an unquoted 0.10 does not become 0.1.
	case kind == reflect.Slice || node.Kind != yaml.ScalarNode || node.Decode(target.Addr().Interface()) != nil:
		return p.errorAt(node, key, fmt.Errorf("must be %s", expected(target.Type())))
	}
	return nil
}

func expected(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "a duration such as 90s"
	}
	return map[reflect.Kind]string{
		reflect.Slice: "a list", reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "a whole number",
	}[t.Kind()]
}

func (p *parser) fillMapping(node *yaml.Node, target reflect.Value, parent string) error {
	if node.Kind != yaml.MappingNode {
		return p.errorAt(node, parent, errors.New("expected keys and values"))
	}
	if err := p.fillMerged(node, target, parent); err != nil {
		return err
	}
	var seen []string
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0].Value
		key := strings.TrimPrefix(parent+"."+name, ".")
		if slices.Contains(seen, name) {
			return p.errorAt(pair[0], key, errors.New("is given twice"))
		}
		if seen = append(seen, name); name == mergeKey {
			continue
		}
		value, err := member(target, name)
		if err != nil {
			return p.errorAt(pair[0], parent, err)
		}
		if err := p.fill(pair[1], value, key); err != nil {
			return err
		}
		if target.Kind() == reflect.Map {
			target.SetMapIndex(reflect.ValueOf(name), value)
		}
	}
	return nil
}

const mergeKey = "<<"

// fillMerged applies "<<: *defaults" first, so that the mapping's own keys win.
func (p *parser) fillMerged(node *yaml.Node, target reflect.Value, key string) error {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == mergeKey {
			// The library knows merge keys in all their forms, and refuses loops.
			merged := yaml.Node{Kind: yaml.MappingNode, Content: pair}
			if err := merged.Load(target.Addr().Interface(), yaml.WithKnownFields()); err != nil {
				return p.errorAt(pair[0], key, errors.New("what << refers to does not fit here"))
			}
		}
	}
	return nil
}

// member returns where a key's value goes: a struct's field, or a new value for a map.
func member(target reflect.Value, name string) (reflect.Value, error) {
	if target.Kind() == reflect.Map {
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		return reflect.New(target.Type().Elem()).Elem(), nil
	}
	var known []string
	for field, value := range target.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == name {
			return value, nil
		}
		known = append(known, key)
	}
	return reflect.Value{}, suggest.Unknown("key", name, known)
}
