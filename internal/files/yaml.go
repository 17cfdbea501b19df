package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"upgrade-auditor/internal/decode"
)

// wholeDocumentBytes is the size up to which a document is parsed in one piece, so that an anchor may span
// the items of a list. Past it, a list is parsed item by item: its tree would take 30 times its size.
const wholeDocumentBytes = 1 << 20

const pieceBytes = 64 << 10

// piece is some lines of a file that parse on their own.
type piece struct {
	text []byte
	line int // of its first line
	// cut is set if it is a part of a list.
	cut *cutList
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
	fieldSets         fieldSets
	afterDirective    bool
}

func (l *Loader) readYAML(f *file, text *bufio.Reader) {
	s := splitter{loader: l, file: f, current: piece{line: 1}, line: 1}
	for startsLine := true; ; {
		line, err := text.ReadSlice('\n')
		if startsLine {
			if s.begin(line); err == nil && s.fieldSets.holds(line, s.objectIndent()) {
				line = line[len(line)-1:]
			}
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
	case line[0] == '%' || startsWith(line, "---"):
		if !s.afterDirective { // Directives belong to the document that follows.
			s.endDocument()
		}
		s.afterDirective = line[0] == '%'
	case s.inItems && startsWith(content, "-"):
		if s.itemStart == nil {
			s.itemStart = slices.Clone(line[:bytes.IndexByte(line, '-')+1])
		} else if len(s.current.text) > wholeDocumentBytes || s.current.cut != nil && len(s.current.text) > pieceBytes {
			s.cutItems()
		}
	case string(content) == "items:" && line[0] != ' ':
		s.header, s.inItems = slices.Clone(s.current.text), true
	default:
		s.inItems = false
	}
}

// objectIndent is the indentation of the present object's own keys.
func (s *splitter) objectIndent() int {
	if s.inItems {
		return len(s.itemStart) + 1
	}
	return 0
}

// startsWith reports whether a line starts with a marker that white space or the end follows.
func startsWith(line []byte, marker string) bool {
	rest, found := bytes.CutPrefix(line, []byte(marker))
	return found && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0)
}

// cutItems sends off the items so far, and starts the next piece as a list with the same header.
func (s *splitter) cutItems() {
	if s.current.cut == nil {
		s.current.cut = new(cutList)
	}
	s.send()
	start := append(slices.Clone(s.header), "items:\n"...)
	s.current = piece{start, s.line - bytes.Count(start, []byte("\n")), s.current.cut}
}

func (s *splitter) endDocument() {
	s.send()
	if f, list, line := s.file, s.current.cut, s.line; list != nil {
		list.pieces.Wait()
		s.loader.jobs <- func(w *worker) {
			if err := w.scanner(f).endList(list.header, list.untyped); err != nil {
				f.fail(line, err)
			}
		}
	}
	*s = splitter{loader: s.loader, file: s.file, line: s.line, current: piece{line: s.line}}
}

func (s *splitter) send() {
	f, p := s.file, s.current
	if p.cut != nil {
		p.cut.pieces.Add(1)
	}
	s.loader.jobs <- func(w *worker) {
		if err := w.parseYAML(f, p); !errors.Is(err, io.EOF) {
			f.fail(explainYAML(p, err))
		}
		if p.cut != nil {
			p.cut.pieces.Done()
		}
	}
}

// parseYAML reduces the objects of a piece, and returns io.EOF after the last.
func (w *worker) parseYAML(f *file, p piece) error {
	loader, err := yaml.NewLoader(bytes.NewReader(p.text))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil {
			err = w.reduceNode(f, p, &document)
		}
	}
	return err
}

func (w *worker) reduceNode(f *file, p piece, document *yaml.Node) error {
	text, err := w.yaml.convert(document)
	if err != nil {
		return err
	}
	s := w.scanner(f)
	s.stream, s.lineOffset, s.cut = decode.NewStream(bytes.NewReader(text)), p.line-1, p.cut
	return s.value(nil)
}

func (w *worker) scanner(f *file) *scanner {
	return &scanner{file: f, emit: func(o object) {
		w.reduce(f, o)
		raws.Put(o.Raw)
	}}
}

func explainYAML(p piece, err error) (line int, _ error) {
	line = p.line
	if load, is := errors.AsType[*yaml.LoadError](err); is {
		line, err = line+max(load.Mark.Line-1, 0), fmt.Errorf("bad YAML: %s", load.Message)
		if strings.Contains(load.Message, "cannot start any token") {
			err = fmt.Errorf("%w, such as a tab in the indentation, an @ or a backquote", err)
		} else if strings.HasPrefix(load.Message, "unknown anchor") { // The library quotes the name, which may be a password.
			err = errors.New("bad YAML: an alias has no anchor; quote a value that starts with *")
		}
	} else if node, is := errors.AsType[*nodeError](err); is {
		line += node.line - 1
	}
	if bytes.Contains(p.text, []byte("{{")) && !errors.Is(err, errTemplate) {
		return line, fmt.Errorf("%w; %w", err, errTemplate)
	}
	return line, err
}
