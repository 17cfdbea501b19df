package files

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"upgrade-auditor/internal/decode"
)

// converter writes a YAML tree as the JSON that kubectl would send. Each object starts on the line that it has in the YAML.
type converter struct {
	text []byte
	line int
	// visits bounds the work of aliases that write nothing, such as merges of empty mappings.
	visits int
}

// maxExpandedBytes leaves room for the quotes and escapes of the largest document.
const maxExpandedBytes = 2 * decode.MaxObjectBytes

type nodeError struct {
	line int
	error
}

func (e *nodeError) Unwrap() error { return e.error }

var (
	errTooDeep   = fmt.Errorf("nesting, or a loop of aliases, is deeper than the limit of %d", decode.MaxDepth)
	errExpansion = fmt.Errorf("aliases expand a document past the limit of %d MiB", maxExpandedBytes>>20)
)

// convert returns text that is valid until the next call.
func (c *converter) convert(document *yaml.Node) ([]byte, error) {
	*c = converter{text: c.text[:0], line: 1}
	if len(document.Content) == 0 {
		return []byte("null"), nil
	}
	err := c.write(document.Content[0], 0)
	return c.text, err
}

func (c *converter) enter(node *yaml.Node, depth int) error {
	switch c.visits++; {
	case depth > decode.MaxDepth:
		return &nodeError{node.Line, errTooDeep}
	case len(c.text)+c.visits > maxExpandedBytes:
		return &nodeError{node.Line, errExpansion}
	}
	return nil
}

func (c *converter) write(node *yaml.Node, depth int) error {
	if err := c.enter(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.write(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.writeMapping(node, depth)
	case yaml.SequenceNode:
		c.text = append(c.text, '[')
		for i, item := range node.Content {
			if i > 0 {
				c.text = append(c.text, ',')
			}
			if err := c.write(item, depth+1); err != nil {
				return err
			}
		}
		c.text = append(c.text, ']')
	default:
		c.writeScalar(node)
	}
	return nil
}

func (c *converter) writeMapping(node *yaml.Node, depth int) error {
	for ; c.line < node.Line; c.line++ {
		c.text = append(c.text, '\n')
	}
	pairs, err := c.pairs(node, depth)
	if err != nil {
		return err
	}
	if depth == 0 && countKey(pairs, "apiVersion") > 1 {
		return &nodeError{node.Line, errors.New("apiVersion is given twice; is a --- missing between two objects?")}
	}
	c.text = append(c.text, '{')
	for i := 0; i < len(pairs); i += 2 {
		if i > 0 {
			c.text = append(c.text, ',')
		}
		key := resolve(pairs[i])
		if key.Kind != yaml.ScalarNode { // This is how {{ .Value }} parses.
			return &nodeError{key.Line, errTemplate}
		}
		c.writeString(key.Value)
		c.text = append(c.text, ':')
		if err := c.write(pairs[i+1], depth+1); err != nil {
			return err
		}
	}
	c.text = append(c.text, '}')
	return nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func countKey(pairs []*yaml.Node, key string) int {
	n := 0
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].Value == key {
			n++
		}
	}
	return n
}

func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// pairs returns keys and values in turn, with merge keys applied: a mapping's own keys win, then the earlier merges.
func (c *converter) pairs(node *yaml.Node, depth int) ([]*yaml.Node, error) {
	if !slices.ContainsFunc(node.Content, isMerge) {
		return node.Content, nil
	}
	var pairs, sources []*yaml.Node
	taken := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch value := resolve(pair[1]); {
		case !isMerge(pair[0]):
			pairs, taken[pair[0].Value] = append(pairs, pair...), true
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	for _, source := range sources {
		if source = resolve(source); source.Kind != yaml.MappingNode {
			return nil, &nodeError{node.Line, errors.New("bad YAML: a merge key needs a mapping")}
		}
		c.visits += len(source.Content)
		if err := c.enter(source, depth); err != nil {
			return nil, err
		}
		merged, err := c.pairs(source, depth+1)
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(merged, 2) {
			if !taken[pair[0].Value] {
				pairs, taken[pair[0].Value] = append(pairs, pair...), true
			}
		}
	}
	return pairs, nil
}

// oldBooleans are booleans to kubectl, which reads YAML 1.1.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c *converter) writeScalar(node *yaml.Node) {
	var (
		truth   bool
		integer int64
		number  float64
	)
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		c.text = append(c.text, "null"...)
	case tag == "!!str":
		if truth, isBoolean := oldBooleans[node.Value]; isBoolean && node.Style == 0 {
			c.text = strconv.AppendBool(c.text, truth)
		} else {
			c.writeString(node.Value)
		}
	case tag == "!!bool" && node.Decode(&truth) == nil:
		c.text = strconv.AppendBool(c.text, truth)
	case tag == "!!int" && node.Decode(&integer) == nil:
		c.text = strconv.AppendInt(c.text, integer, 10)
	case (tag == "!!int" || tag == "!!float") && node.Decode(&number) == nil && !math.IsInf(number, 0) && !math.IsNaN(number):
		c.text = strconv.AppendFloat(c.text, number, 'f', -1, 64)
	default:
		c.writeString(node.Value)
	}
}

func (c *converter) writeString(text string) {
	c.text, _ = jsontext.AppendQuote(c.text, text) // It mends bad UTF-8.
}
