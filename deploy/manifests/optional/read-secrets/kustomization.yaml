apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: cluster-role.yaml
  - target: {kind: Deployment, name: upgrade-auditor}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --read-secrets}
