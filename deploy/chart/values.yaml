# These defaults are also the source of deploy/manifests: run `make generate` after a change.

# No image is published. Build one with `make image`, push it, and name it here.
image: localhost/upgrade-auditor:dev
imagePullSecrets: []

# Replicas are independent and each watches the whole cluster.
replicas: 1

# The Go memory limit follows limits.memory.
resources:
  requests:
    cpu: 20m
    memory: 96Mi
  limits:
    memory: 256Mi

# The content of --config: targets, teamLabel, waivers, customRules and so on. Reloaded when it changes.
config: {}

# Grants read access to every Secret in the cluster, for the rules that need it.
readSecrets: false

# Added to `serve`.
extraArgs: []

# A Secret whose key `kubeconfig` names another API server to audit, such as Karmada's.
# The Pod then gets no token and no rights in the cluster that it runs in.
kubeconfigSecret: ""

# A Secret, mounted at /etc/upgrade-auditor/web, whose key `web-config.yaml` turns on TLS or
# authentication for /metrics.
webConfigSecret: ""

rbac:
  # Added to the ClusterRole, for the resources that customRules read.
  extraRules: []

networkPolicy:
  enabled: true
  # Who may scrape. Metrics hold the names of objects from every namespace.
  from:
    - namespaceSelector:
        matchExpressions:
          - key: kubernetes.io/metadata.name
            operator: In
            values: [monitoring, openshift-user-workload-monitoring]
    - namespaceSelector:
        matchLabels:
          metrics: enabled

serviceMonitor:
  enabled: false
  labels: {}
  # Further endpoint fields, such as scheme, tlsConfig, basicAuth and relabelings.
  endpoint:
    interval: 1m

alerts:
  enabled: false
  labels: {}
  # The label that tells clusters apart. The alerts also work where series lack it.
  clusterLabel: cluster
  # Where your copy of docs/runbooks.md is.
  runbookURL: docs/runbooks.md

dashboards:
  enabled: false
  # What Grafana's dashboard sidecar selects.
  labels:
    grafana_dashboard: "1"

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
