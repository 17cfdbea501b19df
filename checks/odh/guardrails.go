package odh

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

var orchestratorResource = audit.API("trustyai.opendatahub.io", "GuardrailsOrchestrator", "guardrailsorchestrators", "v1alpha1")

type orchestrator struct {
	*audit.Object
	orchestratorBody
}

type orchestratorBody struct {
	Spec struct {
		Config           string `json:"orchestratorConfig"`
		GatewayConfig    string `json:"guardrailsGatewayConfig"`
		Gateway          bool   `json:"enableGuardrailsGateway"`
		BuiltInDetectors bool   `json:"enableBuiltInDetectors"`
	} `json:"spec"`
}

var orchestrators = audit.Body(orchestratorResource, func(m *audit.Meta, body *orchestratorBody) *orchestrator {
	return &orchestrator{m.Object, *body}
})

// orchestratorConfig is any ConfigMap, and what would be wrong with it as the settings of an orchestrator.
type orchestratorConfig struct{ faults []string }

// notOrchestratorConfig stands for nearly all ConfigMaps, which so cost neither memory nor a YAML parse.
var notOrchestratorConfig = &orchestratorConfig{[]string{"has no config.yaml that sets chat_generation"}}

var orchestratorConfigs = audit.Body(audit.ConfigMaps, func(_ *audit.Meta, body *k8s.ConfigMapBody) *orchestratorConfig {
	text := body.Data.Get("config.yaml")
	if !strings.Contains(text, "chat_generation") {
		return notOrchestratorConfig
	}
	return &orchestratorConfig{orchestratorConfigFaults(text)}
})

func orchestratorConfigFaults(text string) (faults []string) {
	var config struct {
		ChatGeneration struct {
			Service struct {
				Hostname jsontext.Value `json:"hostname"`
				Port     jsontext.Value `json:"port"`
			} `json:"service"`
		} `json:"chat_generation"`
		Detectors jsontext.Value `json:"detectors"`
	}
	if compact, err := yaml.YAMLToJSON([]byte(text)); err != nil || json.Unmarshal(compact, &config) != nil {
		return []string{"has a config.yaml that is not a YAML map with chat_generation.service"}
	}
	service := config.ChatGeneration.Service
	if service.Hostname.Kind() != '"' || isOneOf(service.Hostname, `""`) {
		faults = append(faults, "does not set chat_generation.service.hostname")
	}
	if isOneOf(service.Port, "", "null", `""`) {
		faults = append(faults, "does not set chat_generation.service.port")
	}
	if isOneOf(config.Detectors, "", "null", "[]", "{}") {
		faults = append(faults, "has no detectors")
	}
	return faults
}

var impactedGuardrails = when(from2To3, isManaged("trustyai"))(audit.Rule{
	ID:      "odh.workloads.guardrails.impacted-workloads",
	Impact:  audit.Advisory,
	Summary: "A GuardrailsOrchestrator lacks settings that 3.x needs.",
	Why: "A GuardrailsOrchestrator must enable the gateway and the built-in detectors, and name ConfigMaps of its namespace in orchestratorConfig " +
		"and guardrailsGatewayConfig. The first needs a config.yaml with chat_generation.service.hostname, chat_generation.service.port and some detectors.",
	Fix:    "Complete the orchestrator's configuration.",
	Source: workloadsSource,
	Inputs: audit.Inputs{orchestrators, orchestratorConfigs},
	Check:  checkOrchestrators,
})

func checkOrchestrators(c *audit.Context) {
	needed := map[k8s.ObjectKey]bool{}
	for o := range orchestrators.All(c) {
		for _, name := range []string{o.Spec.Config, o.Spec.GatewayConfig} {
			if name != "" {
				needed[k8s.ObjectKey{Namespace: o.Namespace, Name: name}] = true
			}
		}
	}
	orchestrators.Each(c, func(o *orchestrator) {
		if !o.Spec.Gateway {
			c.Report(o.Object, "spec.enableGuardrailsGateway", "enableGuardrailsGateway is not true")
		}
		if !o.Spec.BuiltInDetectors {
			c.Report(o.Object, "spec.enableBuiltInDetectors", "enableBuiltInDetectors is not true")
		}
		o.configMap(c, needed, "spec.guardrailsGatewayConfig", o.Spec.GatewayConfig)
		if config := o.configMap(c, needed, "spec.orchestratorConfig", o.Spec.Config); config != nil {
			for _, fault := range config.faults {
				c.Report(o.Object, "spec.orchestratorConfig", "the ConfigMap %q %s", o.Spec.Config, fault)
			}
		}
	})
}

// configMap follows a reference, and reports one that leads nowhere.
func (o *orchestrator) configMap(c *audit.Context, needed map[k8s.ObjectKey]bool, field, name string) *orchestratorConfig {
	if name == "" {
		c.Report(o.Object, field, "%s is not set", field)
		return nil
	}
	config, missing := k8s.LookUpAmong(c, orchestratorConfigs, needed, k8s.ObjectKey{Namespace: o.Namespace, Name: name})
	if missing {
		c.Report(o.Object, field, "%s names the ConfigMap %q, which does not exist", field, name)
	}
	return config
}

type telemetryBody struct {
	Spec struct {
		Exporter jsontext.Value `json:"otelExporter"`
	} `json:"spec"`
}

var exportingOrchestrators = audit.Body(orchestratorResource, func(m *audit.Meta, body *telemetryBody) *audit.Object {
	var settings map[string]jsontext.Value
	return keepIf(json.Unmarshal(body.Spec.Exporter, &settings) == nil && len(settings) > 0, m)
})

var guardrailsTelemetry = when(from2To3, isManaged("trustyai"))(audit.Rule{
	ID:      "odh.workloads.guardrails.otel-config-migration",
	Impact:  audit.Advisory,
	Summary: "A GuardrailsOrchestrator has OpenTelemetry settings whose format changes in 3.x.",
	Why:     "spec.otelExporter has some key, and 3.x gives that section other fields.",
	Fix:     "Rewrite spec.otelExporter in the format of 3.x.",
	Source:  workloadsSource,
	Inputs:  audit.Inputs{exportingOrchestrators},
	Check:   reportEach(exportingOrchestrators, "spec.otelExporter", "it sets otelExporter, whose format changes in 3.x"),
})
