// Package files is the source of facts for manifests and dumps, in YAML or JSON.
package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"upgrade-auditor/audit"
)

// Loader reduces the objects of some files. One goroutine cuts a file into objects, and workers do the rest.
type Loader struct {
	// Progress counts the objects that have been read.
	Progress *atomic.Int64

	inputs    []*audit.Declaration
	teamLabel string
	previous  *Loader

	files   []*file
	workers []*worker
	jobs    chan func(*worker)
	running sync.WaitGroup
}

// file is one file that was read or passed over.
type file struct {
	name string

	mu      sync.Mutex
	objects int
	hasList bool
	err     *Error // the first by line
}

// Error says why a file could not be read in full.
type Error struct {
	File string
	Line int // 0 if it is about the whole file
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func (f *file) fail(line int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || line < f.err.Line {
		f.err = &Error{f.name, line, err}
	}
}

func (f *file) count(objects int, isList bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.objects, f.hasList = f.objects+objects, f.hasList || isList
}

func NewLoader(inputs []*audit.Declaration, teamLabel string) *Loader {
	return &Loader{Progress: new(atomic.Int64), inputs: inputs, teamLabel: teamLabel}
}

// Previous returns the loader for the earlier state of the objects.
func (l *Loader) Previous() *Loader {
	if l.previous == nil {
		l.previous = NewLoader(nil, l.teamLabel)
		for _, input := range l.inputs {
			if input.Tracks() {
				l.previous.inputs = append(l.previous.inputs, input)
			}
		}
	}
	return l.previous
}

// Read reads one stream. The objects that it could read count even after an error.
func (l *Loader) Read(name string, r io.Reader) error {
	f := l.add(name)
	l.working(func() { l.read(f, r) })
	if f.err != nil {
		return f.err
	}
	return nil
}

func (l *Loader) add(name string) *file {
	l.files = append(l.files, &file{name: name})
	return l.files[len(l.files)-1]
}

// working runs the workers for as long as read hands them jobs.
func (l *Loader) working(read func()) {
	for len(l.workers) < runtime.GOMAXPROCS(0) {
		l.workers = append(l.workers, newWorker(l))
	}
	l.jobs = make(chan func(*worker), 4*len(l.workers))
	for _, w := range l.workers {
		l.running.Go(func() {
			for job := range l.jobs {
				job(w)
			}
		})
	}
	read()
	close(l.jobs)
	l.running.Wait()
}

var textBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func (l *Loader) read(f *file, r io.Reader) {
	text := textBuffers.Get().(*bufio.Reader)
	defer textBuffers.Put(text)
	text.Reset(r)
	decoded := textBuffers.Get().(*bufio.Reader)
	defer textBuffers.Put(decoded)
	decoded.Reset(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	if isJSON(f.name, decoded) {
		l.readJSON(f, decoded)
	} else {
		l.readYAML(f, decoded)
	}
}

// Err joins the errors of all files, earlier states included.
func (l *Loader) Err() error {
	var errs []error
	for _, err := range l.errors() {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (l *Loader) errors() []*Error {
	var errs []*Error
	for _, f := range l.files {
		if f.err != nil {
			errs = append(errs, f.err)
		}
	}
	if l.previous != nil {
		errs = append(errs, l.previous.errors()...)
	}
	return errs
}

// Summary counts what was read.
type Summary struct{ Objects, Files, PassedOver int }

func (l *Loader) Summary() Summary {
	var s Summary
	for _, f := range l.files {
		if s.Objects += f.objects; f.objects > 0 || f.hasList {
			s.Files++
		} else if f.err == nil {
			s.PassedOver++
		}
	}
	return s
}
