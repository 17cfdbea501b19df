package kubernetes

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
)

var helmRelease = audit.Rule{
	ID:      "kubernetes.api.helm-release",
	Impact:  audit.Blocking,
	Summary: "A Helm release records an API version that the upgrade removes.",
	Why: "Helm reads the manifest of a release's latest deployed revision on every upgrade, and fails on a version that is no longer served. " +
		"One that this upgrade removes is blocking; one that is gone already is advisory. Releases are Secrets, so a cluster's are read only " +
		"with --read-secrets. Nothing of them is kept but API versions and kinds.",
	Fix:    "Upgrade the release to a chart with current API versions first. Once the version is gone, only helm mapkubeapis helps.",
	Source: "https://helm.sh/docs/topics/kubernetes_apis/",
	Inputs: audit.Inputs{revisions},
	Check:  checkReleases,
}

func checkReleases(c *audit.Context) {
	if !c.NeedInstalled() {
		return
	}
	eachNamespace(c, revisions, func(_ string, deployed []*revision) {
		latest := map[string]int{}
		for _, r := range deployed {
			latest[r.release] = max(latest[r.release], r.number)
		}
		for _, r := range deployed {
			if r.number == latest[r.release] {
				checkRevision(c, r)
			}
		}
	})
}

func checkRevision(c *audit.Context, r *revision) {
	if r.unreadable != "" {
		c.Unknown("the Helm release in %s %s; check it with helm get manifest", r.Object, r.unreadable)
	}
	for _, dated := range r.dated {
		if dated.removed.inWindow(c) {
			c.Report(r.Object, "data.release", "the release %q has a %s in %s", r.release, dated.kind, dated.fate())
		} else if dated.removed.reachedBy(c.Installed) {
			c.ReportAs(audit.Advisory, r.Object, "data.release", "the release %q is broken already: it has a %s in %s", r.release, dated.kind, dated.fate())
		}
	}
}

// revision is one deployed revision of a Helm release.
type revision struct {
	*audit.Object
	release    string
	number     int
	dated      []datedKind
	unreadable string
}

type datedKind struct {
	*removal
	kind string
}

type secretBody struct {
	Data map[string][]byte `json:"data"`
}

var revisions = audit.Body(audit.Secrets, func(m *audit.Meta, body *secretBody) *revision {
	r := &revision{Object: m.Object, release: m.Labels.Get("name")}
	r.number, _ = strconv.Atoi(m.Labels.Get("version"))
	manifest, err := unpackManifest(body.Data["release"])
	if err == nil {
		err = r.scan(manifest)
	}
	if errors.Is(err, errReleaseTooLarge) {
		r.unreadable = err.Error()
	} else if err != nil { // A decoder's error may quote the Secret.
		r.unreadable = "cannot be decoded"
	}
	return r
}).Labelled("owner=helm,status=deployed")

// maxReleaseBytes bounds what a Secret of at most 1 MiB may unpack to.
const maxReleaseBytes = 64 << 20

var (
	errReleaseTooLarge = fmt.Errorf("unpacks to more than %d MiB", maxReleaseBytes>>20)
	gzipMagic          = []byte{0x1f, 0x8b}
)

func unpackManifest(encoded []byte) (string, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return "", err
	}
	var content io.Reader = bytes.NewReader(packed)
	if bytes.HasPrefix(packed, gzipMagic) {
		if content, err = gzip.NewReader(content); err != nil {
			return "", err
		}
	}
	var release struct {
		Manifest string `json:"manifest"`
	}
	limited := &io.LimitedReader{R: content, N: maxReleaseBytes + 1}
	if err = json.UnmarshalRead(limited, &release); limited.N == 0 {
		return "", errReleaseTooLarge
	}
	return release.Manifest, err
}

func (r *revision) scan(manifest string) error {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest)))
	for {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var document releaseDocument
		if err == nil {
			err = yaml.Unmarshal(text, &document)
		}
		if err != nil {
			return err
		}
		r.note(document)
	}
}

type releaseDocument struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Items      []releaseDocument `json:"items"`
}

func (r *revision) note(document releaseDocument) {
	if dated := (datedKind{removalOf(document.APIVersion, document.Kind), document.Kind}); dated.removal != nil && !slices.Contains(r.dated, dated) {
		r.dated = append(r.dated, dated)
	}
	for _, item := range document.Items {
		r.note(item)
	}
}
