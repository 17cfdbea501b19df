package format

import (
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// writeYAML turns a value's JSON into YAML token by token. YAML libraries first build a tree of
// the whole document, which for 100,000 findings is many times the size of the report.
func writeYAML[T any](p *printer, value T) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(json.MarshalWrite(writer, value, jsonOptions)) }()
	return yamlWriter{p, jsontext.NewDecoder(reader)}.value("", "", "")
}

type yamlWriter struct {
	*printer
	tokens *jsontext.Decoder
}

// value writes the next value. A scalar follows inline; a block's first entry follows opening, and its others indent.
func (y yamlWriter) value(inline, opening, indent string) error {
	token, err := y.tokens.ReadToken()
	if err != nil {
		return err
	}
	kind := token.Kind()
	switch {
	case kind == '"':
		y.put(inline, yamlString(token.String()), "\n")
		return nil
	case kind != '{' && kind != '[':
		y.put(inline, token.String(), "\n")
		return nil
	case y.tokens.PeekKind() == '}':
		y.put(inline, "{}\n")
	case y.tokens.PeekKind() == ']':
		y.put(inline, "[]\n")
	}
	inner := indent + "  "
	below := "\n" + inner
	for lead := opening; y.tokens.PeekKind() != '}' && y.tokens.PeekKind() != ']'; lead = indent {
		if kind == '[' {
			y.put(lead, "-")
			err = y.value(" ", " ", inner)
		} else if token, err = y.tokens.ReadToken(); err == nil {
			y.put(lead, yamlString(token.String()), ":")
			err = y.value(" ", below, inner)
		}
		if err != nil {
			return err
		}
	}
	_, err = y.tokens.ReadToken()
	return err
}

var (
	yamlWord     = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	yamlKeywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

// yamlString quotes all but simple words. Every escape of Go is one of YAML too.
func yamlString(text string) string {
	if yamlWord.MatchString(text) && !slices.ContainsFunc(yamlKeywords, func(word string) bool { return strings.EqualFold(word, text) }) {
		return text
	}
	return strconv.Quote(text)
}
