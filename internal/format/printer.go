package format

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain makes text safe for a terminal. It spells out whatever is not a visible character or a space:
// line breaks, escapes, bidi overrides and the like.
func Plain(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, invisible) {
		return text
	}
	var plain strings.Builder
	for _, r := range text {
		if invisible(r) {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

func invisible(r rune) bool { return (r < ' ' || r > '~') && !unicode.IsGraphic(r) }

// printer writes lines for people. All text passes through Plain in one place, [printer.line].
type printer struct {
	*bufio.Writer
	Options
}

// span is text with the parameters of a terminal's colour sequence.
type span struct{ style, text string }

func plain(format string, args ...any) span { return span{"", fmt.Sprintf(format, args...)} }
func bold(text string) span                 { return span{"1", text} }
func faint(text string) span                { return span{"2", text} }

var tones = map[string]string{
	"prohibited": "1;35", "blocked": "1;31", "blocking": "1;31", "unknown": "1;33",
	"ready": "1;32", "advisory": "36", "unchecked": "33", "skipped": "2",
}

// toned colours text by a verdict, an impact or a state.
func toned[T ~string](tone T, text string) span { return span{tones[string(tone)], text} }

func (p *printer) put(texts ...string) {
	for _, text := range texts {
		_, _ = p.WriteString(text)
	}
}

func (p *printer) line(spans ...span) {
	for _, s := range spans {
		if p.Color && s.style != "" && s.text != "" {
			p.put("\x1b[", s.style, "m", Plain(s.text), "\x1b[0m")
		} else {
			p.put(Plain(s.text))
		}
	}
	p.put("\n")
}

func (p *printer) linef(format string, args ...any) { p.line(plain(format, args...)) }

// paragraph starts with an empty line.
func (p *printer) paragraph(spans ...span) {
	p.line()
	p.line(spans...)
}

// maxColumn keeps one long name from pushing every row off the screen.
const maxColumn = 64

// columns aligns rows. Unlike text/tabwriter, it does not count colour as width.
func (p *printer) columns(indent string, rows [][]span) {
	width := func(s span) int { return utf8.RuneCountInString(Plain(s.text)) }
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(width(cell), maxColumn))
		}
	}
	for _, row := range rows {
		line, gap := make([]span, 0, 2*len(row)), indent
		for i, cell := range row {
			if cell.text != "" {
				line, gap = append(line, span{text: gap}, cell), ""
			}
			if widths[i] > 0 {
				gap += strings.Repeat(" ", max(widths[i]-width(cell), 0)+2)
			}
		}
		p.line(line...)
	}
}

func heading(names ...string) []span {
	row := make([]span, len(names))
	for i, name := range names {
		row[i] = faint(name)
	}
	return row
}

// wrapped writes prose, or a list, in lines that fit a terminal.
func (p *printer) wrapped(indent, text string) {
	const width = 100
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+len(word) > width {
			p.linef("%s%s", indent, line[1:])
			line = ""
		}
		line += " " + word
	}
	p.linef("%s%s", indent, strings.TrimPrefix(line, " "))
}
