package odh

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// editor is what a workbench image runs, as far as it matters to the upgrade.
type editor int

const (
	otherEditor editor = iota // code-server too
	jupyter
	rStudio
)

type imageStream struct {
	name    string
	shipped bool
	editor  editor
	// repository is the stream's address in the internal registry.
	repository string
	pushed     []pushedTag
	imported   []importedTag
}

type pushedTag struct {
	Tag   string `json:"tag"`
	Items []struct {
		Reference string `json:"dockerImageReference"`
		Digest    string `json:"image"`
	} `json:"items"`
}

type importedTag struct{ tag, image string }

type imageStreamBody struct {
	Spec struct {
		Tags []struct {
			Name        string       `json:"name"`
			Annotations audit.Labels `json:"annotations"`
			From        struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"from"`
		} `json:"tags"`
	} `json:"spec"`
	Status struct {
		Repository string      `json:"dockerImageRepository"`
		Tags       []pushedTag `json:"tags"`
	} `json:"status"`
}

var workbenchStreams = audit.Body(audit.API("image.openshift.io", "ImageStream", "imagestreams", "v1"),
	func(m *audit.Meta, body *imageStreamBody) *imageStream {
		stream := &imageStream{
			name:    m.Name,
			shipped: !strings.HasPrefix(m.Name, "runtime-") && m.Annotations.Get("platform.opendatahub.io/version") != "",
			editor:  body.editor(), repository: body.Status.Repository, pushed: body.Status.Tags,
		}
		for _, tag := range body.Spec.Tags {
			if tag.From.Kind == "DockerImage" {
				stream.imported = append(stream.imported, importedTag{tag.Name, tag.From.Name})
			}
		}
		return stream
	}).Labelled("app.kubernetes.io/part-of=workbenches")

func (b *imageStreamBody) editor() editor {
	const python, software = "opendatahub.io/notebook-python-dependencies", "opendatahub.io/notebook-software"
	switch {
	case b.lists(python, "jupyterlab"):
		return jupyter
	case b.lists(python, "code-server"), b.lists(software, "code-server"):
		return otherEditor
	case b.lists(software, "R"):
		return rStudio
	}
	return otherEditor
}

// lists reports whether some tag's annotation names a package.
func (b *imageStreamBody) lists(annotation, name string) bool {
	type entry struct {
		Name string `json:"name"`
	}
	for _, tag := range b.Spec.Tags {
		var entries []entry
		if json.Unmarshal([]byte(tag.Annotations.Get(annotation)), &entries) == nil &&
			slices.ContainsFunc(entries, func(e entry) bool { return strings.EqualFold(e.Name, name) }) {
			return true
		}
	}
	return false
}

// streamTag is the shipped stream and the tag that an image comes from.
type streamTag struct {
	stream *imageStream
	tag    string
}

// imageCatalog indexes the workbench streams by each way in which an image can refer to them.
type imageCatalog struct {
	byReference, byDigest, byRepository, byImport map[string]streamTag
	// fixedDigests are those under a tag with the gateway fix, in any stream.
	fixedDigests map[string]bool
}

func newImageCatalog(streams []*imageStream) *imageCatalog {
	catalog := &imageCatalog{map[string]streamTag{}, map[string]streamTag{}, map[string]streamTag{}, map[string]streamTag{}, map[string]bool{}}
	for _, stream := range streams {
		add := func(index map[string]streamTag, key, tag string) {
			if _, taken := index[key]; stream.shipped && key != "" && !taken {
				index[key] = streamTag{stream, tag}
			}
		}
		add(catalog.byRepository, stream.repository, "")
		for _, imported := range stream.imported {
			add(catalog.byImport, imported.image, imported.tag)
		}
		for _, pushed := range stream.pushed {
			_, fixed := parseVersionTag(pushed.Tag)
			for _, item := range pushed.Items {
				add(catalog.byReference, item.Reference, pushed.Tag)
				add(catalog.byDigest, item.Digest, pushed.Tag)
				if fixed && item.Digest != "" {
					catalog.fixedDigests[item.Digest] = true
				}
			}
		}
	}
	return catalog
}

// match gives no stream for an image that is not shipped.
func (catalog *imageCatalog) match(reference string, image k8s.Image) streamTag {
	inRepository := catalog.byRepository[image.Repository]
	if inRepository.stream != nil {
		inRepository.tag = image.Tag
	}
	return cmp.Or(catalog.byReference[reference], catalog.byDigest[image.Digest], inRepository, catalog.byImport[reference])
}

var versionTag = regexp.MustCompile(`^(\d{4})\.(\d+)$`)

// parseVersionTag tells whether a tag is a version such as 2025.1, and whether that has the gateway fix.
func parseVersionTag(tag string) (isVersion, fixed bool) {
	match := versionTag.FindStringSubmatch(tag)
	if match == nil {
		return false, false
	}
	year, _ := strconv.Atoi(match[1])
	release, _ := strconv.Atoi(match[2])
	return true, audit.V(year, release).AtLeast(2025, 2)
}

// build is the image behind an ImageStreamTag.
type build struct{ digest, reference string }

type imageStreamTagBody struct {
	Image struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		DockerImageMetadata struct {
			Config struct {
				Env []string `json:"Env"`
			} `json:"Config"`
		} `json:"dockerImageMetadata"`
	} `json:"image"`
}

// builds are fetched one by one: ImageStreamTags cannot be watched, and lists leave out the image's metadata.
var builds = audit.Body(audit.API("image.openshift.io", "ImageStreamTag", "imagestreamtags", "v1"),
	func(_ *audit.Meta, body *imageStreamTagBody) *build {
		for _, variable := range body.Image.DockerImageMetadata.Config.Env {
			if reference, found := strings.CutPrefix(variable, "OPENSHIFT_BUILD_REFERENCE="); found {
				return &build{body.Image.Metadata.Name, reference}
			}
		}
		return &build{}
	}).Via(audit.PollGet)
