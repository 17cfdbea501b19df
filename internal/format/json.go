package format

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var jsonOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

func writeJSON[T any](p *printer, value T) error {
	return json.MarshalEncode(jsontext.NewEncoder(visibleJSON{p}, jsonOptions, jsontext.WithIndent("  ")), value)
}

// visibleJSON escapes the invisible characters that JSON allows in a string but a terminal would obey.
// An encoder writes whole tokens, so no character is split between two writes.
type visibleJSON struct{ io.Writer }

func (v visibleJSON) Write(text []byte) (int, error) {
	for rest := text; ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && invisible(r) })
		if i < 0 {
			_, err := v.Writer.Write(rest)
			return len(text), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		escaped := bytes.Clone(rest[:i])
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		if _, err := v.Writer.Write(escaped); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}

// stream is a JSON list whose items are made as they are written.
type stream[T any] iter.Seq[T]

func (s stream[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for item := range s {
		if err := json.MarshalEncode(encoder, &item); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}
