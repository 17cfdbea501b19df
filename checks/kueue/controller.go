package kueue

import (
	"slices"
	"strconv"
	"strings"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// controller is a Deployment that runs Kueue.
type controller struct {
	*audit.Object
	tag            string
	argsField      string
	hasConfig      bool
	visibilityPort bool
	gates          gates
	// gatesUnseen says that --feature-gates takes text from an environment variable.
	gatesUnseen bool
	configMaps  []string
}

type controllerBody struct {
	Spec struct {
		Template struct {
			Spec struct {
				Containers []container `json:"containers"`
				Volumes    []struct {
					ConfigMap *reference `json:"configMap"`
					Projected *struct {
						Sources []struct {
							ConfigMap *reference `json:"configMap"`
						} `json:"sources"`
					} `json:"projected"`
				} `json:"volumes"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type reference struct {
	Name string `json:"name"`
}

type container struct {
	Name    string   `json:"name"`
	Image   string   `json:"image"`
	Command []string `json:"command"`
	Args    []string `json:"args"`
}

var controllers = audit.Body(audit.Deployments, reduceController).Labelled("control-plane=controller-manager")

func reduceController(m *audit.Meta, body *controllerBody) *controller {
	pod := &body.Spec.Template.Spec
	at := slices.IndexFunc(pod.Containers, func(c container) bool { return k8s.ParseImage(c.Image).Base() == "kueue" })
	if at < 0 && m.Labels.Get("app.kubernetes.io/name") == "kueue" {
		at = slices.IndexFunc(pod.Containers, func(c container) bool { return c.Name == "manager" })
	}
	if at < 0 {
		return nil
	}
	manager := pod.Containers[at]
	args := slices.Concat(manager.Command, manager.Args)
	configFiles, gateLists := flagValues(args, "config"), strings.Join(flagValues(args, "feature-gates"), ",")
	found := &controller{
		Object:         m.Object,
		tag:            k8s.ParseImage(manager.Image).Tag,
		argsField:      "spec.template.spec.containers[" + strconv.Itoa(at) + "].args",
		hasConfig:      len(configFiles) > 0 && configFiles[len(configFiles)-1] != "",
		visibilityPort: len(flagValues(args, "visibility-server-port")) > 0,
		gates:          parseGates(gateLists),
		gatesUnseen:    strings.Contains(gateLists, "$("),
	}
	for _, volume := range pod.Volumes {
		if volume.ConfigMap != nil {
			found.configMaps = append(found.configMaps, volume.ConfigMap.Name)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				found.configMaps = append(found.configMaps, source.ConfigMap.Name)
			}
		}
	}
	return found
}

// flagValues lists the value of each use of a flag.
func flagValues(args []string, flag string) []string {
	var values []string
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if name != "-"+flag && name != "--"+flag {
			continue
		}
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		values = append(values, value)
	}
	return values
}

// gates maps a feature gate to its value as written.
type gates map[string]string

func parseGates(list string) gates {
	parsed := gates{}
	for entry := range strings.SplitSeq(list, ",") {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			parsed[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return parsed
}

func (g gates) isSetTo(name string, want bool) bool {
	value, err := strconv.ParseBool(g[name])
	return err == nil && value == want
}
