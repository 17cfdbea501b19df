package odh

import (
	"cmp"
	"slices"

	"github.com/blang/semver/v4"

	"upgrade-auditor/audit"
)

type managementState string

const (
	stateManaged   managementState = "Managed"
	stateUnmanaged managementState = "Unmanaged"
	stateRemoved   managementState = "Removed"
)

func (s managementState) on() bool { return s == stateManaged || s == stateUnmanaged }

type managed struct {
	State managementState `json:"managementState"`
}

// component is an entry of spec.components, with the further fields of those components that have them.
type component struct {
	State                 managementState `json:"managementState"`
	DefaultLocalQueueName string          `json:"defaultLocalQueueName"`
	Serving               managed         `json:"serving"`
	ModelsAsService       managed         `json:"modelsAsService"`
	WVA                   managed         `json:"wva"`
}

func stateField(path string) string { return "spec.components." + path + ".managementState" }

type platformStatus struct {
	Phase      string      `json:"phase"`
	Conditions []condition `json:"conditions"`
	Release    struct {
		Version string `json:"version"`
	} `json:"release"`
}

// singleton is what a DataScienceCluster and a DSCInitialization have in common.
type singleton struct {
	*audit.Object
	release string
	// manifest marks an object that no operator has had the chance to give a status.
	manifest bool
	unready  []audit.Problem
}

func newSingleton(m *audit.Meta, status *platformStatus, unready []audit.Problem) singleton {
	manifest := !m.Stored() && status.Phase == "" && status.Conditions == nil
	return singleton{m.Object, status.Release.Version, manifest, unready}
}

func (s singleton) identity() *audit.Object { return s.Object }

// dsc is a DataScienceCluster.
type dsc struct {
	singleton
	components map[string]component
}

type dscBody struct {
	Spec struct {
		Components map[string]component `json:"components"`
	} `json:"spec"`
	Status platformStatus `json:"status"`
}

var dscs = audit.Body(audit.API("datasciencecluster.opendatahub.io", "DataScienceCluster", "datascienceclusters", "v2", "v1"),
	func(m *audit.Meta, body *dscBody) *dsc {
		return &dsc{newSingleton(m, &body.Status, dscProblems(&body.Status)), body.Spec.Components}
	})

// dsci is a DSCInitialization.
type dsci struct {
	singleton
	spec dsciSpec
}

type dsciSpec struct {
	ApplicationsNamespace string  `json:"applicationsNamespace"`
	ServiceMesh           managed `json:"serviceMesh"`
	Monitoring            struct {
		Namespace string `json:"namespace"`
	} `json:"monitoring"`
}

type dsciBody struct {
	Spec   dsciSpec       `json:"spec"`
	Status platformStatus `json:"status"`
}

var dscis = audit.Body(audit.API("dscinitialization.opendatahub.io", "DSCInitialization", "dscinitializations", "v2", "v1"),
	func(m *audit.Meta, body *dsciBody) *dsci {
		return &dsci{newSingleton(m, &body.Status, dsciProblems(&body.Status)), body.Spec}
	})

// regroupedVersion moves the keys of spec.components. Only files can hold it, as clusters are asked for v2.
const regroupedVersion = "v3"

// only returns the one object of a singleton kind. If it gives neither that nor missing, the rule is unknown or unchecked.
func only[T interface{ identity() *audit.Object }](c *audit.Context, in audit.Input[T]) (fact *T, missing bool) {
	var regrouped *audit.Object
	for next := range in.All(c) {
		switch object := (*next).identity(); {
		case object.Version() == regroupedVersion:
			regrouped = object
		case fact != nil:
			c.Unknown("there is both %s and %s, but there must be only one; delete the other", (*fact).identity(), object)
			return nil, false
		default:
			fact = next
		}
	}
	if fact == nil && regrouped != nil {
		c.Unknown("%s is given as %s, whose fields differ; export it as v2", regrouped, regrouped.APIVersion)
		return nil, false
	}
	return fact, fact == nil && in.Whole(c)
}

// componentOf gives the zero component, which counts as Removed, where there is no DataScienceCluster.
func componentOf(c *audit.Context, key string) component {
	if cluster, _ := only(c, dscs); cluster != nil {
		return cluster.components[key]
	}
	return component{}
}

// platformObject is what findings about the whole installation go on. If it is nil, the rule is unknown or unchecked.
func platformObject(c *audit.Context) *audit.Object {
	if cluster, missing := only(c, dscs); cluster != nil {
		return cluster.Object
	} else if !missing {
		return nil
	}
	if initialization, _ := only(c, dscis); initialization != nil {
		return initialization.Object
	}
	return nil
}

func reportPlatform(c *audit.Context, field, format string, args ...any) {
	reportPlatformAs(c, "", field, format, args...)
}

func reportPlatformAs(c *audit.Context, impact audit.Impact, field, format string, args ...any) {
	if object := platformObject(c); object != nil {
		c.ReportAs(impact, object, field, format, args...)
	}
}

// applicationsNamespace is never guessed. Without one, the rule is unknown or unchecked.
func applicationsNamespace(c *audit.Context) (namespace string, known bool) {
	initialization, missing := only(c, dscis)
	if missing || initialization != nil && initialization.spec.ApplicationsNamespace == "" {
		c.Lacks("the applications namespace is not known; a DSCInitialization must set spec.applicationsNamespace")
	} else if initialization != nil {
		return initialization.spec.ApplicationsNamespace, true
	}
	return "", false
}

// inApplications wraps a check that cannot start without the applications namespace.
func inApplications(check func(c *audit.Context, app string)) func(*audit.Context) {
	return func(c *audit.Context) {
		if app, known := applicationsNamespace(c); known {
			check(c, app)
		}
	}
}

type csvBody struct {
	Spec struct {
		Version string `json:"version"`
	} `json:"spec"`
}

func operatorVersion(_ *audit.Meta, body *csvBody) *semver.Version {
	version, err := semver.ParseTolerant(body.Spec.Version)
	if err != nil {
		return nil
	}
	return &version
}

var (
	rhoaiVersions = audit.Body(csvResource, operatorVersion).Labelled("operators.coreos.com/rhods-operator.redhat-ods-operator")
	odhVersions   = audit.Body(csvResource, operatorVersion).Labelled("operators.coreos.com/opendatahub-operator.openshift-operators")
)

func detect(c *audit.Context) audit.Installation {
	clusters, initializations := slices.Collect(dscs.All(c)), slices.Collect(dscis.All(c))
	found := audit.Installation{Present: len(clusters)+len(initializations) > 0}
	if !found.Present || !c.Installed.IsZero() {
		return found
	}
	if len(clusters) == 1 {
		found.Version = ifVersion(clusters[0].release)
	}
	if len(initializations) == 1 {
		found.Version = cmp.Or(found.Version, ifVersion(initializations[0].release))
	}
	if found.Version == "" {
		found.Version = lowestOperatorVersion(c)
	}
	return found
}

func ifVersion(text string) string {
	if version, err := audit.ParseVersion(text); err != nil || version.IsZero() {
		return ""
	}
	return text
}

// lowestOperatorVersion picks the running one of the two versions that an upgrade under way has.
func lowestOperatorVersion(c *audit.Context) string {
	versions := slices.AppendSeq(slices.Collect(rhoaiVersions.All(c)), odhVersions.All(c))
	if len(versions) == 0 {
		return ""
	}
	return slices.MinFunc(versions, func(a, b *semver.Version) int { return a.Compare(*b) }).String()
}
