# Model-labelled cases for the inputs that the packs' own cases hold only in a form that a server refuses.
- name: the rarer job kinds
  rules: [kueue.job.queue-name-invalid]
  installed: {kueue: "0.19"}
  objects:
    - {apiVersion: kubeflow.org/v1, kind: PaddleJob, metadata: &bad {name: a, namespace: ml, labels: {kueue.x-k8s.io/queue-name: Bad}}}
    - {apiVersion: kubeflow.org/v1, kind: XGBoostJob, metadata: *bad}
    - {apiVersion: ray.io/v1, kind: RayService, metadata: *bad}
    - {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: *bad}
    - {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: *bad}
    - {apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: *bad}
  expect:
    - &invalid {rule: kueue.job.queue-name-invalid, kind: PaddleJob, namespace: ml, name: a, impact: blocking}
    - {<<: *invalid, kind: XGBoostJob}
    - {<<: *invalid, kind: RayService}
    - {<<: *invalid, kind: SparkApplication}
    - {<<: *invalid, kind: TrainJob}
    - {<<: *invalid, kind: AppWrapper}

- name: a Pod whose ReplicaSet is not queued is no child
  rules: [kueue.ref.local-queue-missing]
  installed: {kueue: "0.19"}
  objects:
    - apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: a, namespace: ml, uid: set}
      spec: &workload
        selector: {matchLabels: {app: a}}
        template: {metadata: {labels: {app: a}}, spec: &pod {containers: [{name: a, image: a}]}}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: a
        namespace: ml
        labels: &queued {kueue.x-k8s.io/queue-name: main}
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: set, controller: true}]
      spec: *pod
  expect: [{rule: kueue.ref.local-queue-missing, kind: Pod, namespace: ml, name: a, impact: advisory}]

- name: a CRD stored in a removed version
  rules: [kueue.crd.stored-version-removed]
  objects:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: cohorts.kueue.x-k8s.io}
      spec:
        group: kueue.x-k8s.io
        scope: Cluster
        names: {kind: Cohort, plural: cohorts}
        versions: [&version {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
      status: {storedVersions: [v1alpha1]}
  expect: [{rule: kueue.crd.stored-version-removed, kind: CustomResourceDefinition, name: cohorts.kueue.x-k8s.io, impact: blocking}]

- name: a CRD stored in a removed version
  rules: [karpenter-azure.api.removed-version]
  installed: {karpenter-azure: "0.7"}
  objects:
    - {apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass, metadata: {name: a}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: nodeclaims.karpenter.sh}
      spec: {group: karpenter.sh, scope: Cluster, names: {kind: NodeClaim, plural: nodeclaims}, versions: [{<<: *version, name: v1beta1}]}
      status: {storedVersions: [v1beta1]}
  expect: [{rule: karpenter-azure.api.removed-version, kind: CustomResourceDefinition, name: nodeclaims.karpenter.sh, impact: blocking}]

- name: the controller's image gives the installed version
  rules: [karmada.spread.group-bounds]
  targets: {karmada: installed}
  objects:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: karmada-controller-manager, namespace: karmada-system}
      spec:
        <<: *workload
        template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "karmada/karmada-controller-manager:v1.9.2"}]}}
    - apiVersion: policy.karmada.io/v1alpha1
      kind: PropagationPolicy
      metadata: {name: a, namespace: shop}
      spec: {placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 3, maxGroups: 2}]}}
  expect: [{rule: karmada.spread.group-bounds, kind: PropagationPolicy, namespace: shop, name: a, impact: blocking}]

- name: a descendant at the end of a long chain lacks the queue label
  rules: [odh.workloads.kueue.data-integrity]
  installed: {odh: "2.25"}
  objects:
    - &cluster
      apiVersion: datasciencecluster.opendatahub.io/v1
      kind: DataScienceCluster
      metadata: {name: default-dsc}
      spec: {components: {kueue: {managementState: Unmanaged}}}
    - &initialization
      apiVersion: dscinitialization.opendatahub.io/v1
      kind: DSCInitialization
      metadata: {name: default-dsci}
      spec: {applicationsNamespace: opendatahub}
    - {apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {kueue.openshift.io/managed: "true"}}}
    - {apiVersion: kubeflow.org/v1, kind: Notebook, metadata: &link {name: a, namespace: ml, uid: u1, labels: *queued}}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {<<: *link, uid: u2, ownerReferences: [{apiVersion: kubeflow.org/v1, kind: Notebook, name: a, uid: u1}]}
      spec: *workload
    - apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {<<: *link, uid: u3, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: a, uid: u2}]}
      spec: *workload
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {<<: *link, uid: u4, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: u3}]}
      spec: *workload
    - apiVersion: batch/v1
      kind: CronJob
      metadata: {name: a, namespace: ml, uid: u5, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: u4}]}
      spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {<<: *pod, restartPolicy: Never}}}}}
  expect: [{rule: odh.workloads.kueue.data-integrity, kind: Notebook, namespace: ml, name: a, impact: advisory}]

- name: the rarer kinds that outlive 2.x
  rules: [odh.dependencies.shared-*, odh.components.kserve.wva-removal]
  installed: {odh: "2.25"}
  targets: {odh: "3.6"}
  objects:
    - *cluster
    - *initialization
    - {apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll, metadata: &shop {name: a, namespace: shop}}
    - {apiVersion: operator.knative.dev/v1beta1, kind: KnativeEventing, metadata: *shop}
    - {apiVersion: llmd.ai/v1alpha1, kind: VariantAutoscaling, metadata: *shop}
  expect:
    - {<<: *shop, rule: odh.dependencies.shared-ossm.shared-usage, kind: ServiceMeshMemberRoll, impact: advisory}
    - {<<: *shop, rule: odh.dependencies.shared-serverless.shared-usage, kind: KnativeEventing, impact: advisory}
    - {<<: *shop, rule: odh.components.kserve.wva-removal, kind: VariantAutoscaling, impact: blocking}

- name: OpenShift's own signals
  rules: [kubernetes.api.removed-requests, kubernetes.openshift.not-upgradeable]
  installed: {kubernetes: "1.31"}
  objects:
    - apiVersion: apiserver.openshift.io/v1
      kind: APIRequestCount
      metadata: {name: &requested flowschemas.v1beta3.flowcontrol.apiserver.k8s.io}
      status: {removedInRelease: "1.32", last24h: [{byNode: [{byUser: [{username: deployer, requestCount: 4}]}]}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterVersion
      metadata: {name: version}
      status: {conditions: [{type: Upgradeable, status: "False"}]}
  expect:
    - {rule: kubernetes.api.removed-requests, kind: APIRequestCount, name: *requested, impact: blocking}
    - {rule: kubernetes.openshift.not-upgradeable, kind: ClusterVersion, name: version, impact: blocking}

- name: an autoscaler may shrink a workload to its budget
  rules: [kubernetes.drain.pdb-blocks]
  installed: {kubernetes: "1.34"}
  objects:
    - {apiVersion: apps/v1, kind: Deployment, metadata: *shop, spec: {<<: *workload, replicas: 5}}
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: *shop
      spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, minReplicas: 2, maxReplicas: 9}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: *shop, spec: {minAvailable: 2, selector: {matchLabels: {app: a}}}}
  expect: [{<<: *shop, rule: kubernetes.drain.pdb-blocks, kind: PodDisruptionBudget, impact: blocking}]

- name: a stored NetworkPolicy with host bits
  rules: [kubernetes.field.ambiguous-ip]
  installed: {kubernetes: "1.35"}
  objects:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {<<: *shop, uid: stored}
      spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 192.0.2.7/24}}]}]}
  expect: [{<<: *shop, rule: kubernetes.field.ambiguous-ip, kind: NetworkPolicy, impact: advisory}]

- name: a tool once applied a version that is about to go
  rules: [kubernetes.api.removed-writer]
  installed: {kubernetes: "1.36"}
  objects:
    - apiVersion: storage.k8s.io/v1
      kind: VolumeAttributesClass
      metadata:
        name: fast
        uid: stored
        annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion": "storage.k8s.io/v1beta1"}'}
        managedFields: [{manager: deployer, operation: Update, apiVersion: storage.k8s.io/v1}]
      driverName: disk.example.com
      parameters: {iops: "3000"}
  expect: [{rule: kubernetes.api.removed-writer, kind: VolumeAttributesClass, name: fast, impact: advisory}]

- name: a Helm release holds a version that is about to go
  rules: [kubernetes.api.helm-release]
  installed: {kubernetes: "1.24"}
  objects:
    - apiVersion: v1
      kind: Secret
      metadata: {name: sh.helm.release.v1.a.v1, namespace: shop, labels: {owner: helm, status: deployed, name: a, version: "1"}}
      type: helm.sh/release.v1
      # Twice base64 of a release whose manifest is a batch/v1beta1 CronJob.
      data: {release: ZXlKdFlXNXBabVZ6ZENJNkltRndhVlpsY25OcGIyNDZJR0poZEdOb0wzWXhZbVYwWVRGY2JtdHBibVE2SUVOeWIyNUtiMkpjYm0xbGRHRmtZWFJoT2lCN2JtRnRaVG9nWVgxY2JpSjk=}
  expect: [{rule: kubernetes.api.helm-release, kind: Secret, namespace: shop, name: sh.helm.release.v1.a.v1, impact: blocking}]
