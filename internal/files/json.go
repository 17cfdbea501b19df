package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"upgrade-auditor/internal/decode"
)

// isJSON tells JSON from YAML, whose flow style also starts with a bracket.
func isJSON(name string, text *bufio.Reader) bool {
	if hasExtension(name, jsonExtensions) {
		return true
	}
	start, _ := text.Peek(text.Size())
	if start = bytes.TrimSpace(start); !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("[")) {
		return false
	}
	for stream := decode.NewStream(bytes.NewReader(start)); ; {
		if _, err := stream.ReadToken(); err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

// batchBytes makes handing objects to a worker cheap beside reducing them.
const batchBytes = 256 << 10

func (l *Loader) readJSON(f *file, text io.Reader) {
	var batch []object
	size := 0
	flush := func() {
		objects := batch
		batch, size = nil, 0
		l.jobs <- func(w *worker) {
			for _, o := range objects {
				w.reduce(f, o)
				raws.Put(o.Raw)
			}
		}
	}
	defer flush()
	s := scanner{file: f, stream: decode.NewStream(text), emit: func(o object) {
		if batch, size = append(batch, o), size+len(o.Bytes()); size > batchBytes {
			flush()
		}
	}}
	for {
		if err := s.value(nil); err == io.EOF { //nolint:errorlint // Only the bare EOF is a clean end.
			return
		} else if err != nil {
			f.fail(explainJSON(s.stream, err))
			return
		}
	}
}

func explainJSON(stream *decode.Stream, err error) (line int, _ error) {
	line = stream.Line()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if isSyntax {
		unread := stream.UnreadBuffer()
		line += bytes.Count(unread[:min(max(int(syntax.ByteOffset-stream.InputOffset()), 0), len(unread))], []byte("\n"))
	}
	switch {
	case errors.Is(err, decode.ErrTooLarge):
		return line, decode.ErrTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return line, errors.New("the JSON ends too soon; is the file cut off?")
	case isSyntax:
		return line, fmt.Errorf("bad JSON: %w", syntax.Err)
	}
	return line, err
}
