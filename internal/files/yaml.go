package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"

	"upgrade-auditor/internal/decode"
)

// wholeDocumentBytes is the size up to which a document is parsed in one piece, so that an anchor may span
// the items of a list. Past it, a list is parsed item by item: its tree would take 30 times its size.
const wholeDocumentBytes = 1 << 20

// piece is some lines of a file that parse on their own.
type piece struct {
	text []byte
	line int // of its first line
}

// splitter cuts YAML into documents, and a large list into runs of items. It looks at the start of lines only:
// YAML allows a document marker, or an entry at the indentation of its sequence, nowhere inside a value.
type splitter struct {
	loader  *Loader
	file    *file
	current piece
	line    int

	// header is the text before "items:", and itemStart the indentation and dash of its entries.
	header, itemStart []byte
	inItems           bool
	cut               bool
}

func (l *Loader) readYAML(f *file, text *bufio.Reader) {
	s := splitter{loader: l, file: f, current: piece{line: 1}, line: 1}
	for startsLine := true; ; {
		line, err := text.ReadSlice('\n')
		if startsLine {
			s.begin(line)
		}
		if s.current.text = append(s.current.text, line...); len(s.current.text) > decode.MaxObjectBytes+wholeDocumentBytes {
			f.fail(s.current.line, decode.ErrTooLarge)
			return
		}
		if startsLine = err == nil; startsLine {
			s.line++
		} else if errors.Is(err, io.EOF) {
			s.endDocument()
			return
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			f.fail(s.line, err)
			return
		}
	}
}

func (s *splitter) begin(line []byte) {
	if len(line) == 0 || line[0] == ' ' && (!s.inItems || s.itemStart != nil && !bytes.HasPrefix(line, s.itemStart)) {
		return
	}
	content := bytes.TrimSpace(line)
	switch {
	case len(content) == 0 || content[0] == '#':
	case startsWith(line, "---"):
		if !bytes.HasPrefix(s.current.text, []byte("%")) || bytes.Contains(s.current.text, []byte("\n---")) { // Directives belong to what follows.
			s.endDocument()
		}
	case s.inItems && startsWith(content, "-"):
		if s.itemStart == nil {
			s.itemStart = slices.Clone(line[:bytes.IndexByte(line, '-')+1])
		} else if len(s.current.text) > wholeDocumentBytes || s.cut {
			s.cutItems()
		}
	case string(content) == "items:" && line[0] != ' ':
		s.header, s.inItems = slices.Clone(s.current.text), true
	default:
		s.inItems = false
	}
}

// startsWith reports whether a line starts with a marker that white space or the end follows.
func startsWith(line []byte, marker string) bool {
	rest, found := bytes.CutPrefix(line, []byte(marker))
	return found && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0)
}

// cutItems sends off the items so far, and starts the next piece as a list with the same header.
func (s *splitter) cutItems() {
	s.send(true)
	start := append(slices.Clone(s.header), "items:\n"...)
	s.current, s.cut = piece{start, s.line - bytes.Count(start, []byte("\n"))}, true
}

func (s *splitter) endDocument() {
	s.send(false)
	*s = splitter{loader: s.loader, file: s.file, line: s.line, current: piece{line: s.line}}
}

func (s *splitter) send(continued bool) {
	f, p := s.file, s.current
	s.loader.jobs <- func(w *worker) { w.parseYAML(f, p, continued) }
}

// parseYAML reduces the objects of a piece. If it is continued, the list's kind may be yet to come.
func (w *worker) parseYAML(f *file, p piece, continued bool) {
	loader, err := yaml.NewLoader(bytes.NewReader(p.text))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil {
			err = w.reduceNode(f, &document, p.line, continued)
		}
	}
	if !errors.Is(err, io.EOF) {
		f.fail(explainYAML(p, err))
	}
}

func (w *worker) reduceNode(f *file, document *yaml.Node, firstLine int, continued bool) error {
	text, err := w.yaml.convert(document)
	if err != nil {
		return err
	}
	s := scanner{file: f, stream: decode.NewStream(bytes.NewReader(text)), continued: continued, emit: func(o object) {
		o.Line += firstLine - 1
		w.reduce(f, o)
		raws.Put(o.Raw)
	}}
	return s.value(nil)
}

func explainYAML(p piece, err error) (line int, _ error) {
	line = p.line
	if load, is := errors.AsType[*yaml.LoadError](err); is {
		line, err = line+max(load.Mark.Line-1, 0), fmt.Errorf("bad YAML: %s", load.Message)
	} else if node, is := errors.AsType[*nodeError](err); is {
		line += node.line - 1
	}
	if bytes.Contains(p.text, []byte("{{")) && !errors.Is(err, errTemplate) {
		return line, fmt.Errorf("%w; %w", err, errTemplate)
	}
	return line, err
}
