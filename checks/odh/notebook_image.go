package odh

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// imageClass says what an image needs for 3.x. A Notebook has the highest class of its containers.
type imageClass int

const (
	good imageClass = iota // also what is out of sight, which leaves the rule unknown or unchecked
	custom
	unverified
	rebuild
	update
)

var imageAdvice = [...]struct{ verdict, fix string }{
	custom:     {"is not one that OpenShift AI ships", "Have the image's owner verify it on 3.x."},
	unverified: {"is of a version that cannot be told", "Check by hand that the image works behind the gateway of 3.x."},
	rebuild:    {"is an RStudio build without the gateway fix", "Rebuild the RStudio image after the upgrade."},
	update:     {"is a shipped image without the gateway fix", "Switch to the tag 2025.2 or later before the upgrade."},
}

var impactedNotebooks = when(from2To3, hasWorkbenches)(audit.Rule{
	ID:      "odh.workloads.notebook.impacted-workloads",
	Impact:  audit.Advisory,
	Summary: "A Notebook's image may not work behind the gateway of 3.x.",
	Why: "3.x reaches workbenches through a gateway, for which images that embed nginx need a fix. Each container's image is matched to the " +
		"workbench ImageStreams of the applications namespace. Jupyter images are fine. RStudio needs a build from rhoai-3.0 or later, " +
		"and code-server and the rest need the tag 2025.2 or later. Custom images, and those whose version cannot be told, are reported too, " +
		"whether or not the Notebook is stopped.",
	Fix:    "Update, rebuild or verify the image, as the finding says.",
	Source: workloadsSource,
	Inputs: audit.Inputs{notebooks, workbenchStreams, builds},
	Check:  checkNotebookImages,
})

func checkNotebookImages(c *audit.Context) {
	var images *imageJudge // made for the first Notebook, as only then are the streams needed
	notebooks.Each(c, func(n *notebook) {
		if images == nil {
			app, known := applicationsNamespace(c)
			if !known {
				return
			}
			images = &imageJudge{c, app, newImageCatalog(slices.Collect(workbenchStreams.Within(app).All(c))), map[string]imageClass{}}
		}
		images.check(n)
	})
}

type imageJudge struct {
	c       *audit.Context
	app     string
	catalog *imageCatalog
	classes map[string]imageClass
}

func (j *imageJudge) check(n *notebook) {
	if len(n.containers) == 0 {
		j.c.Add(n.Object, audit.Problem{Field: containersField, Message: "it has no container whose image could be judged", Fix: imageAdvice[unverified].fix})
	}
	worst, culprit := good, container{}
	for _, container := range n.containers {
		class, known := j.classes[container.Image]
		if !known {
			class = j.classify(container.Image)
			j.classes[container.Image] = class
		}
		if class > worst {
			worst, culprit = class, container
		}
	}
	if worst != good {
		j.c.Add(n.Object, audit.Problem{
			Field: containersField + "[" + culprit.Name + "].image", Fix: imageAdvice[worst].fix,
			Message: fmt.Sprintf("the image %q %s", culprit.Image, imageAdvice[worst].verdict),
		})
	}
}

func (j *imageJudge) classify(reference string) imageClass {
	if reference == "" {
		return unverified
	}
	image := k8s.ParseImage(reference)
	match := j.catalog.match(reference, image)
	isVersion, fixed := parseVersionTag(match.tag)
	switch {
	case match.stream == nil:
		if workbenchStreams.Within(j.app).Whole(j.c) {
			return custom
		}
		return good
	case match.stream.editor == rStudio:
		return j.classifyBuild(match.stream.name+":"+cmp.Or(match.tag, "latest"), image.Digest)
	case match.stream.editor == jupyter, fixed, j.catalog.fixedDigests[image.Digest]:
		return good
	case isVersion:
		return update
	}
	return unverified
}

var releaseBranch = regexp.MustCompile(`^rhoai-(\d+)\.\d+(?:\.\d+)?$`)

func (j *imageJudge) classifyBuild(streamTag, digest string) imageClass {
	// All, unlike Get, tells the engine that the answer reaches beyond the namespace of the Notebook at hand.
	tag := builds.Named(j.app, streamTag)
	found := slices.Collect(tag.All(j.c))
	switch {
	case len(found) == 0 && !tag.Missing(j.c, j.app, streamTag):
		return good
	case len(found) == 0 || found[0].reference == "":
		return unverified
	case digest != "" && found[0].digest != "" && digest != found[0].digest:
		return rebuild
	}
	if match := releaseBranch.FindStringSubmatch(found[0].reference); match != nil {
		if major, _ := strconv.Atoi(match[1]); major >= 3 {
			return good
		}
	}
	return rebuild
}
