package karpenter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

type configMap struct {
	*audit.Object
	data []entry
}

type entry struct {
	key string
	value
}

// An audit of files reduces every ConfigMap, so the documents that they embed are not kept: their content counts as unseen.
const maxDocumentBytes = 128

var documentExtensions = []string{".yaml", ".yml", ".json", ".crt", ".pem", ".conf", ".sh"}

var configMaps = audit.Body(audit.ConfigMaps, func(m *audit.Meta, body *k8s.ConfigMapBody) *configMap {
	data := make([]entry, len(body.Data))
	for i, pair := range body.Data {
		data[i] = entry{pair.Key, knownValue(pair.Value)}
		if len(pair.Value) > maxDocumentBytes && slices.Contains(documentExtensions, path.Ext(pair.Key)) {
			data[i].value = value{state: opaque}
		}
	}
	return &configMap{m.Object, data}
})

func (cm *configMap) get(key string) value {
	for _, e := range cm.data {
		if e.key == key {
			return e.value
		}
	}
	return value{}
}

// configMapUse is one reference of the container to a ConfigMap.
type configMapUse struct {
	field, name string
	key         string // "" for all
	optional    bool
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

func (ctl *controller) configMapUses() []configMapUse {
	var uses []configMapUse
	for i, source := range ctl.main.EnvFrom {
		if ref := source.ConfigMapRef; ref != nil {
			uses = append(uses, configMapUse{fmt.Sprintf("%s.envFrom[%d].configMapRef", ctl.field, i), ref.Name, "", isTrue(ref.Optional)})
		}
	}
	for i, variable := range ctl.main.Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
			ref := from.ConfigMapKeyRef
			uses = append(uses, configMapUse{fmt.Sprintf("%s.env[%d].valueFrom.configMapKeyRef", ctl.field, i), ref.Name, ref.Key, isTrue(ref.Optional)})
		}
	}
	return uses
}

// configMapReader reads the ConfigMaps of one controller.
type configMapReader struct {
	c         *audit.Context
	namespace string
	needed    map[k8s.ObjectKey]bool
}

func (ctl *controller) configMapReader(c *audit.Context) configMapReader {
	needed := map[k8s.ObjectKey]bool{}
	for _, use := range ctl.configMapUses() {
		needed[k8s.ObjectKey{Namespace: ctl.Namespace, Name: use.name}] = true
	}
	return configMapReader{c, ctl.Namespace, needed}
}

// get returns the ConfigMap, or else whether it is provably absent.
func (r configMapReader) get(name string) (found *configMap, absent bool) {
	if name == "" {
		return nil, true
	}
	return k8s.LookUpAmong(r.c, configMaps, r.needed, k8s.ObjectKey{Namespace: r.namespace, Name: name})
}

// try is get for the options: a ConfigMap that cannot be read matters only to the rules that need a value from it.
func (r configMapReader) try(name string) (found *configMap, absent bool) {
	if !r.c.Try(func() { found, absent = r.get(name) }) {
		return nil, false
	}
	return found, absent
}

func (ctl *controller) environment(c *audit.Context) *environment {
	env := &environment{variables: map[string]value{}}
	reader := ctl.configMapReader(c)
	for _, source := range ctl.main.EnvFrom {
		if source.ConfigMapRef == nil {
			env.importUnseen(source.Prefix)
		} else if found, absent := reader.try(source.ConfigMapRef.Name); found != nil {
			for _, e := range found.data {
				env.variables[source.Prefix+e.key] = e.value
			}
		} else if !absent || !isTrue(source.ConfigMapRef.Optional) {
			env.importUnseen(source.Prefix)
		}
	}
	for _, variable := range ctl.main.Env {
		v := value{state: opaque}
		switch from := variable.ValueFrom; {
		case from == nil || variable.Value != "":
			v = env.expand(variable.Value)
		case from.ConfigMapKeyRef != nil:
			v = reader.key(from.ConfigMapKeyRef)
		case from.FieldRef != nil:
			v = ctl.podField(from.FieldRef.FieldPath)
		case from.ResourceFieldRef != nil && ctl.requestsCPU(from.ResourceFieldRef):
			v = knownValue("1") // It is rounded up to some positive integer.
		}
		if v.state != unset {
			env.variables[variable.Name] = v
		}
	}
	return env
}

// key is unset if the entry is to be skipped.
func (r configMapReader) key(ref *corev1.ConfigMapKeySelector) value {
	found, absent := r.try(ref.Name)
	if found != nil && found.get(ref.Key).state != unset {
		return found.get(ref.Key)
	}
	if (found != nil || absent) && isTrue(ref.Optional) {
		return value{}
	}
	return value{state: undetermined}
}

func (ctl *controller) podField(fieldPath string) value {
	field, subscript, _ := strings.Cut(fieldPath, "['")
	switch key, closed := strings.CutSuffix(subscript, "']"); {
	case fieldPath == "metadata.namespace" && ctl.Namespace != "":
		return knownValue(ctl.Namespace)
	case field == "metadata.labels" && closed:
		return knownValue(ctl.pod.Metadata.Labels.Get(key))
	case field == "metadata.annotations" && closed:
		return knownValue(ctl.pod.Metadata.Annotations.Get(key))
	}
	return value{state: opaque}
}

// requestsCPU reports whether ref is to a CPU request that is positive. A request defaults to the limit.
func (ctl *controller) requestsCPU(ref *corev1.ResourceFieldSelector) bool {
	resources := ctl.main.Resources
	for _, other := range ctl.pod.Spec.Containers {
		if ref.ContainerName != "" && other.Name == ref.ContainerName {
			resources = other.Resources
		}
	}
	cpu, requested := resources.Requests[corev1.ResourceCPU]
	if !requested {
		cpu = resources.Limits[corev1.ResourceCPU]
	}
	return ref.Resource == "requests.cpu" && cpu.Sign() > 0
}
