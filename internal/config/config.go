// Package config merges flags and the configuration file, and checks the result.
package config

import (
	"maps"
	"reflect"
	"time"

	"upgrade-auditor/checks/custom"
	"upgrade-auditor/collector"
)

// Config holds every setting, under its key in the file and the name of its flag.
type Config struct {
	Kubeconfig  string   `yaml:"kubeconfig" flag:"kubeconfig"`
	Contexts    []string `yaml:"contexts" flag:"context"`
	AllContexts bool     `yaml:"allContexts" flag:"all-contexts"`
	ClusterName string   `yaml:"clusterName" flag:"cluster-name"`

	Files    []string `yaml:"files" flag:"filename"`
	Previous []string `yaml:"previous" flag:"previous"`
	Exclude  []string `yaml:"exclude" flag:"exclude"`
	Complete bool     `yaml:"complete" flag:"complete"`

	Targets     map[string]string `yaml:"targets" flag:"target"`
	Installed   map[string]string `yaml:"installed" flag:"installed"`
	Rules       []string          `yaml:"rules" flag:"rules"`
	Disable     []string          `yaml:"disable" flag:"disable"`
	ReadSecrets bool              `yaml:"readSecrets" flag:"read-secrets"`
	TeamLabel   string            `yaml:"teamLabel" flag:"team-label"`
	Waivers     []Waiver          `yaml:"waivers"`
	CustomRules []custom.Rule     `yaml:"customRules"`

	Output  string        `yaml:"output" flag:"output"`
	FailOn  string        `yaml:"failOn" flag:"fail-on"`
	All     bool          `yaml:"all" flag:"all"`
	Timeout time.Duration `yaml:"timeout" flag:"timeout"`

	Listen             string `yaml:"listen" flag:"listen"`
	UIListen           string `yaml:"uiListen" flag:"ui-listen"`
	WebConfigFile      string `yaml:"webConfigFile" flag:"web-config-file"`
	Schedule           string `yaml:"schedule" flag:"schedule"`
	AuditOnChange      bool   `yaml:"auditOnChange" flag:"audit-on-change"`
	MaxFindingSeries   int    `yaml:"maxFindingSeries" flag:"max-finding-series"`
	MaxNamespaceSeries int    `yaml:"maxNamespaceSeries" flag:"max-namespace-series"`

	LogLevel  string `yaml:"logLevel" flag:"log-level"`
	LogFormat string `yaml:"logFormat" flag:"log-format"`
}

// Waiver is a waiver as it is written.
type Waiver struct {
	Name      string `yaml:"name"`
	Rule      string `yaml:"rule"`
	Namespace string `yaml:"namespace"`
	Kind      string `yaml:"kind"`
	Object    string `yaml:"object"`
	Reason    string `yaml:"reason"`
	Expires   string `yaml:"expires"`
}

func Default() Config {
	return Config{
		Output: "table", FailOn: "blocking", Timeout: 5 * time.Minute,
		Listen: "127.0.0.1:9746", UIListen: "127.0.0.1:9747", Schedule: "@every 5m", AuditOnChange: true,
		MaxFindingSeries: collector.DefaultCaps.Findings, MaxNamespaceSeries: collector.DefaultCaps.Namespaces,
		LogLevel: "info", LogFormat: "tint",
	}
}

// override copies in the flags that were given, and returns their names by key. Versions merge pack by pack.
func (c *Config) override(flags Config, given func(flag string) bool) map[string]string {
	names := map[string]string{}
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		flag := field.Tag.Get("flag")
		if flag == "" || !given(flag) {
			continue
		}
		key, flagged := field.Tag.Get("yaml"), reflect.ValueOf(flags).FieldByIndex(field.Index)
		versions, isMap := value.Interface().(map[string]string)
		if isMap {
			for pack := range flagged.Interface().(map[string]string) {
				names[key+"."+pack] = flag
			}
		} else {
			names[key] = flag
		}
		if versions != nil {
			maps.Copy(versions, flagged.Interface().(map[string]string))
		} else {
			value.Set(flagged)
		}
	}
	return names
}
