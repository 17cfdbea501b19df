package kueue

import (
	"slices"
	"unique"

	"upgrade-auditor/audit"
)

const (
	queueKey            = group + "/queue-name"
	prebuiltKey         = group + "/prebuilt-workload-name"
	maxExecTimeKey      = group + "/max-exec-time-seconds"
	priorityClassKey    = group + "/priority-class"
	podGroupKey         = group + "/pod-group-name"
	managedKey          = group + "/managed"
	parentWorkloadKey   = group + "/parent-workload"
	nodeSelectorsKey    = group + "/original-node-selectors"
	suspendingParentKey = group + "/pod-suspending-parent"
	stoppingKey         = group + "/stopping"
	elasticKey          = group + "/elastic-job"
)

var (
	rareLabels      = []string{prebuiltKey, maxExecTimeKey, priorityClassKey, podGroupKey, managedKey}
	rareAnnotations = []string{queueKey, prebuiltKey, podGroupKey, parentWorkloadKey, nodeSelectorsKey, suspendingParentKey, stoppingKey, elasticKey}
)

func labelField(key string) string      { return "metadata.labels[" + key + "]" }
func annotationField(key string) string { return "metadata.annotations[" + key + "]" }

// job is an object of any kind that Kueue can manage. There is one for every Pod, so it is kept to four words.
type job struct {
	*audit.Object
	queue unique.Handle[string] // the queue label; zero if absent
	*details
	state
	deleting      bool
	badQueueLabel bool
}

// state is what the body says. For a serving kind, suspended means that no replica is ready.
type state struct{ suspended, finished bool }

// details are what most jobs lack: those share noDetails.
type details struct {
	labels, annotations audit.Labels
	template            template
}

var noDetails = &details{}

func newJob(m *audit.Meta, s state, t template) *job {
	j := &job{Object: m.Object, details: noDetails, state: s, deleting: m.Deleting}
	if name, found := m.Labels.Lookup(queueKey); found {
		j.queue, j.badQueueLabel = unique.Make(name), !validName(name)
	}
	labels, annotations := only(m.Labels, rareLabels), only(m.Annotations, rareAnnotations)
	if labels != nil || annotations != nil || t != (template{}) {
		j.details = &details{labels, annotations, t}
	}
	return j
}

func only(all audit.Labels, keys []string) audit.Labels {
	var kept audit.Labels
	for _, label := range all {
		if slices.Contains(keys, label.Key) {
			kept = append(kept, label)
		}
	}
	return kept
}

// rewritten reports whether a write may interest a rule on changes.
func rewritten(before, after *job) bool {
	return before.queue != after.queue || before.template != after.template ||
		!slices.Equal(before.labels, after.labels) || !slices.Equal(before.annotations, after.annotations) ||
		nodeSelectorsTouched(before, after)
}

func (j *job) queueLabel() string {
	if j.queue == (unique.Handle[string]{}) {
		return ""
	}
	return j.queue.Value()
}

func (j *job) queueName(target audit.Version) string {
	if name := j.queueLabel(); name != "" || target.AtLeast(0, 15) {
		return name
	}
	return j.annotations.Get(queueKey)
}

// queueField is where the queue name is written, or else where it belongs.
func (j *job) queueField(target audit.Version) string {
	if j.queueName(target) != j.queueLabel() {
		return annotationField(queueKey)
	}
	return labelField(queueKey)
}

// annotated reports whether an annotation takes the place of the label, as two keys allow from 0.18.
func (j *job) annotated(key string, target audit.Version) bool {
	return target.AtLeast(0, 18) && j.annotations.Get(key) != ""
}

// workloadName is the value of prebuiltKey or podGroupKey.
func (j *job) workloadName(key string, target audit.Version) string {
	if j.annotated(key, target) {
		return j.annotations.Get(key)
	}
	return j.labels.Get(key)
}

func (j *job) prebuiltName(target audit.Version) string { return j.workloadName(prebuiltKey, target) }

func (j *job) prebuiltField(target audit.Version) string {
	if j.annotated(prebuiltKey, target) {
		return annotationField(prebuiltKey)
	}
	return labelField(prebuiltKey)
}

// validName reports whether name is a DNS-1123 subdomain. It runs for every Pod, so it avoids apimachinery's regexp.
func validName(name string) bool {
	previous := byte('.')
	for i := range len(name) {
		switch char := name[i]; {
		case 'a' <= char && char <= 'z', '0' <= char && char <= '9':
		case char == '-' && previous != '.':
		case char == '.' && previous != '.' && previous != '-':
		default:
			return false
		}
		previous = name[i]
	}
	return len(name) <= 253 && previous != '.' && previous != '-'
}
