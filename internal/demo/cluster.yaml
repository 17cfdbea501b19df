# A made-up cluster, written by a language model. It runs all five components, so that every pack has something to show.

# Namespaces. Their label names the team that gets their findings.
apiVersion: v1
kind: Namespace
metadata: {name: kube-system, labels: {example.com/team: platform}}
---
apiVersion: v1
kind: Namespace
metadata: {name: kueue-system, labels: {example.com/team: platform}}
---
apiVersion: v1
kind: Namespace
metadata: {name: ml-vision, labels: {example.com/team: vision}}
---
apiVersion: v1
kind: Namespace
metadata: {name: ml-speech, labels: {example.com/team: speech}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {example.com/team: storefront}}
---
apiVersion: v1
kind: Namespace
metadata: {name: batch-legacy, labels: {example.com/team: data}}
---
# Kueue 0.10 is clear up to 0.14. From 0.15 it ignores the queue annotation.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller-manager
  namespace: kueue-system
  labels: {control-plane: controller-manager, app.kubernetes.io/name: kueue}
spec:
  selector: {matchLabels: {control-plane: controller-manager}}
  template:
    metadata: {labels: {control-plane: controller-manager}}
    spec:
      containers:
        - name: manager
          image: images.example.com/kueue/kueue:v0.10.1
          args: [--config=/etc/kueue/controller_manager_config.yaml]
          volumeMounts: [{name: config, mountPath: /etc/kueue}]
      volumes: [{name: config, configMap: {name: kueue-manager-config}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kueue-manager-config, namespace: kueue-system}
data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta1
    kind: Configuration
    integrations:
      frameworks: [batch/job]
    featureGates:
      LendingLimit: true
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: gpu}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors: [{name: gpu, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: gpu, namespace: ml-vision}
spec: {clusterQueue: research}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: gpu, namespace: ml-speech}
spec: {clusterQueue: research}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train-detector, namespace: ml-vision, annotations: {kueue.x-k8s.io/queue-name: gpu}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: train, image: images.example.com/vision/detector:4.2}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train-segmenter, namespace: ml-vision, annotations: {kueue.x-k8s.io/queue-name: gpu}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: train, image: images.example.com/vision/segmenter:1.7}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune-transcriber, namespace: ml-speech, annotations: {kueue.x-k8s.io/queue-name: gpu}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: tune, image: images.example.com/speech/transcriber:2.0}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: score-accents, namespace: ml-speech, labels: {kueue.x-k8s.io/queue-name: gpu-large}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: score, image: images.example.com/speech/scorer:0.9}]
---
# The demo's waiver covers this one.
apiVersion: batch/v1
kind: Job
metadata: {name: nightly-export, namespace: batch-legacy, labels: {kueue.x-k8s.io/queue-name: Night_Batch}}
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      containers: [{name: export, image: images.example.com/data/export:11}]
---
# Karmada
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: west}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: north}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: checkout
  namespace: shop
  uid: 7d1f0c52-3b6e-4a89-9c41-52e0a6b8d3f7
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: checkout}]
  placement:
    clusterAffinity: {clusterNames: [west, north]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: catalog
  namespace: shop
  uid: 1c9a47e0-58d2-4f13-b6a7-0e3d9f2c8b64
  labels: {propagationpolicy.karmada.io/permanent-id: 4be2a0d1-97c3-4e58-8f60-a1d5c7b39e02}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: catalog}]
  placement:
    clusterAffinity: {clusterNames: [west, south]}
---
# Karpenter on Azure
apiVersion: apps/v1
kind: Deployment
metadata: {name: karpenter, namespace: kube-system, labels: {app.kubernetes.io/name: karpenter}}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: karpenter}}
  template:
    metadata: {labels: {app.kubernetes.io/name: karpenter}}
    spec:
      containers:
        - name: controller
          image: images.example.com/aks/karpenter/controller:1.4.1
          env:
            - {name: CLUSTER_NAME, value: demo}
            - {name: CLUSTER_ENDPOINT, value: "https://demo-a1b2c3d4.westeurope.example.com:443"}
            - {name: KUBELET_BOOTSTRAP_TOKEN, valueFrom: {secretKeyRef: {name: karpenter, key: bootstrap-token}}}
            - {name: SSH_PUBLIC_KEY, value: ssh-ed25519 AAAAexample}
            - {name: ARM_SUBSCRIPTION_ID, value: 11111111-2222-4333-8444-555555555555}
            - {name: AZURE_NODE_RESOURCE_GROUP, value: demo-nodes}
            - name: VNET_SUBNET_ID
              value: /subscriptions/11111111-2222-4333-8444-555555555555/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/main/subnets/nodes
            - {name: LEADER_ELECT, value: "true"}
---
apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata: {name: gpu, labels: {example.com/team: platform}}
spec: {imageFamily: Ubuntu2204, osDiskSizeGB: 4096}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu, labels: {example.com/team: platform}}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.azure.com, kind: AKSNodeClass, name: gpu}
      requirements: [{key: karpenter.azure.com/sku-family, operator: In, values: ["N"]}]
---
# OpenShift AI 2.25 still manages Kueue itself, and 3.x has no path from there.
apiVersion: datasciencecluster.opendatahub.io/v1
kind: DataScienceCluster
metadata: {name: default-dsc, labels: {example.com/team: platform}}
spec:
  components:
    kueue: {managementState: Managed}
    codeflare: {managementState: Managed}
status:
  phase: Ready
  conditions: [{type: Ready, status: "True"}]
  release: {name: OpenShift AI Self-Managed, version: 2.25.1}
---
apiVersion: dscinitialization.opendatahub.io/v1
kind: DSCInitialization
metadata: {name: default-dsci, labels: {example.com/team: platform}}
spec: {applicationsNamespace: redhat-ods-applications}
status:
  phase: Ready
  release: {name: OpenShift AI Self-Managed, version: 2.25.1}
---
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status:
  desired: {version: 4.21.2}
  history: [{state: Completed, version: 4.21.2}]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: openshift-cert-manager-operator, namespace: cert-manager-operator}
spec: {name: openshift-cert-manager-operator, channel: stable-v1}
status: {installedCSV: cert-manager-operator.v1.18.0}
---
# Kubernetes
apiVersion: v1
kind: Node
metadata: {name: general-1, labels: {example.com/team: platform}}
status:
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {kubeletVersion: v1.34.3, containerRuntimeVersion: "containerd://2.0.5", osImage: Ubuntu 24.04.2 LTS}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {example.com/team: platform}}
status:
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {kubeletVersion: v1.31.9, containerRuntimeVersion: "containerd://1.7.27", osImage: Ubuntu 22.04.5 LTS}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop, labels: {example.com/team: payments}}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      nodeSelector: {beta.kubernetes.io/os: linux}
      containers: [{name: checkout, image: images.example.com/shop/checkout:8.3}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout, namespace: shop, labels: {example.com/team: payments}}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: checkout}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: catalog}}
  template:
    metadata: {labels: {app: catalog}}
    spec:
      containers: [{name: catalog, image: images.example.com/shop/catalog:5.1}]
---
apiVersion: apiserver.openshift.io/v1
kind: APIRequestCount
metadata: {name: deployments.v1.apps}
status: {requestCount: 48210}
