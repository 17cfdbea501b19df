apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: upgrade-auditor

resources:
  - namespace.yaml
  - service-account.yaml
  - cluster-role.yaml
  - cluster-role-binding.yaml
  - deployment.yaml
  - service.yaml
  - network-policy.yaml

# No image is published. Build one with `make image`, push it, and name it here.
# images:
#   - name: localhost/upgrade-auditor
#     newName: registry.example.com/upgrade-auditor
#     newTag: v0.1.0

# components:
#   - optional/service-monitor # needs prometheus-operator
#   - optional/alerts          # needs prometheus-operator
#   - optional/dashboards      # for Grafana's dashboard sidecar
#   - optional/read-secrets    # grants read access to every Secret

configMapGenerator:
  - name: upgrade-auditor
    files: [config.yaml]
    options:
      disableNameSuffixHash: true # the auditor reloads the file, so the Pod need not restart
