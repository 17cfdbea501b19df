package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"upgrade-auditor/audit"
)

var (
	jsonExtensions = []string{".json", ".jsonl", ".ndjson"}
	yamlExtensions = []string{".yaml", ".yml"}

	errNoObject = errors.New("holds no Kubernetes object")
)

func hasExtension(name string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// ReadPaths reads files, folders, and "-" for stdin. It leaves out what a glob in exclude matches.
// One bad file does not stop it: see [Loader.Err].
func (l *Loader) ReadPaths(paths, exclude []string, stdin io.Reader) {
	w := walker{l, exclude, map[string]bool{}}
	ends := make([]int, len(paths)) // of each path's run of l.files
	start := len(l.files)
	l.working(func() {
		for i, path := range paths {
			if path == "-" {
				l.read(l.add(audit.StandardInput), stdin)
			} else {
				w.visit(path, true)
			}
			ends[i] = len(l.files)
		}
	})
	// An empty list is a fine answer to one of several queries, but not the whole input.
	anyObject := l.Summary().Objects > 0
	for i, path := range paths {
		found := l.files[start:ends[i]]
		start = ends[i]
		if slices.ContainsFunc(found, func(f *file) bool { return f.objects > 0 || f.err != nil || f.hasList && anyObject }) ||
			anyObject && w.excludes(path) {
			continue
		}
		if path == "-" {
			path = found[0].name
		}
		l.add(path).fail(0, errNoObject)
	}
}

type walker struct {
	loader  *Loader
	exclude []string
	// entered holds the folders that are being walked, as a link may lead back to one.
	entered map[string]bool
}

func (w walker) visit(path string, named bool) {
	if w.excludes(path) {
		return
	}
	base := filepath.Base(path)
	// "._name" is where macOS keeps a file's attributes on other file systems.
	wanted := named || (hasExtension(base, jsonExtensions) || hasExtension(base, yamlExtensions)) && !strings.HasPrefix(base, "._")
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		err = w.walk(path)
	case !wanted || err == nil && !named && !info.Mode().IsRegular():
		w.loader.add(path)
		return
	case err == nil:
		err = w.open(path)
	}
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		err = pathErr.Err
	}
	if err != nil {
		w.loader.add(path).fail(0, err)
	}
}

func (w walker) open(path string) error {
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	w.loader.read(w.loader.add(path), content)
	return content.Close()
}

func (w walker) walk(folder string) error {
	target, err := filepath.EvalSymlinks(folder)
	if err != nil || w.entered[target] {
		return err
	}
	w.entered[target] = true
	defer delete(w.entered, target)
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Name() != ".git" {
			w.visit(filepath.Join(folder, entry.Name()), false)
		}
	}
	return err
}

// excludes matches each glob against every tail of the path, so that "templates" and "charts/*/templates" both work.
func (w walker) excludes(path string) bool {
	for tail, more := filepath.ToSlash(filepath.Clean(path)), true; more; _, tail, more = strings.Cut(tail, "/") {
		for _, glob := range w.exclude {
			if audit.Match(strings.TrimPrefix(strings.TrimSuffix(filepath.ToSlash(filepath.Clean(glob)), "/**"), "**/"), tail) {
				return true
			}
		}
	}
	return false
}
