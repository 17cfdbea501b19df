package kueue

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

const (
	configKey   = "controller_manager_config.yaml"
	configField = "data[" + configKey + "]"
	configGroup = "config." + group
)

// configuration is the controller's configuration file. Its Object is the ConfigMap, or nil for an empty one.
type configuration struct {
	*audit.Object
	// fault says why the file cannot be used. The other fields are then unset.
	fault string

	version  string
	keys     []string // top-level, sorted
	gates    gates
	selector labels.Selector // nil for the default
	configFile
}

type configFile struct {
	APIVersion        string                    `json:"apiVersion"`
	Kind              string                    `json:"kind"`
	ManageAll         bool                      `json:"manageJobsWithoutQueueName"`
	NamespaceSelector *metav1.LabelSelector     `json:"managedJobsNamespaceSelector"`
	FeatureGates      map[string]jsontext.Value `json:"featureGates"`
	WaitForPodsReady  *switchable               `json:"waitForPodsReady"`
	FairSharing       *switchable               `json:"fairSharing"`
	Integrations      struct {
		Frameworks         []string       `json:"frameworks"`
		ExternalFrameworks []string       `json:"externalFrameworks"`
		PodOptions         jsontext.Value `json:"podOptions"`
	} `json:"integrations"`
}

type switchable struct {
	Enable jsontext.Value `json:"enable"`
}

func (s *switchable) hasEnable() bool { return s != nil && s.Enable != nil }

var (
	mountedConfigs = audit.Body(audit.ConfigMaps, reduceConfig)
	defaultConfigs = audit.Body(audit.ConfigMaps, reduceConfig).WithFields("metadata.name=kueue-manager-config")
)

func reduceConfig(m *audit.Meta, body *k8s.ConfigMapBody) *configuration {
	text, found := body.Data.Lookup(configKey)
	if !found {
		return nil
	}
	config := parseConfig(text)
	config.Object = m.Object
	return config
}

// parseConfig drops the parsers' errors, which may quote the file.
func parseConfig(text string) *configuration {
	var top map[string]jsontext.Value
	document, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || json.Unmarshal(document, &top) != nil {
		return &configuration{fault: "is not a YAML mapping"}
	}
	config := &configuration{keys: slices.Sorted(maps.Keys(top)), gates: gates{}}
	if json.Unmarshal(document, &config.configFile) != nil {
		return &configuration{fault: "has a value of the wrong type"}
	}
	fileGroup, version, _ := strings.Cut(config.APIVersion, "/")
	if fileGroup != configGroup || config.Kind != "Configuration" {
		return &configuration{fault: "is not a Configuration of " + configGroup}
	}
	config.version = version
	for name, value := range config.FeatureGates {
		config.gates[name] = string(value)
	}
	if config.NamespaceSelector != nil {
		if config.selector, err = metav1.LabelSelectorAsSelector(config.NamespaceSelector); err != nil {
			return &configuration{fault: "has an invalid managedJobsNamespaceSelector"}
		}
	}
	return config
}

// enables reports whether the controller of a version runs a kind's integration.
func (config *configuration) enables(k *kind, target audit.Version) bool {
	frameworks := config.Integrations.Frameworks
	switch {
	case !k.known.Contains(target):
		return false
	case frameworks == nil:
		return k == batchJob
	case k == pod && target.AtLeast(0, 15) && config.servingFramework() != "":
		return true
	}
	return slices.Contains(frameworks, k.framework)
}

// servingFramework is the first serving kind in the list of frameworks, or "".
func (config *configuration) servingFramework() string {
	for _, name := range config.Integrations.Frameworks {
		if k := kindOfFramework(name); k != nil && k.serving {
			return name
		}
	}
	return ""
}
