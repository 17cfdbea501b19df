package kueue

import (
	"slices"

	"upgrade-auditor/audit"
	"upgrade-auditor/checks/internal/k8s"
)

// Each job kind has its own way to say that it is suspended or finished.

type suspendable struct {
	Suspend bool `json:"suspend"`
}

type conditioned struct {
	Conditions k8s.Conditions `json:"conditions"`
}

func plainJob(m *audit.Meta, suspended, finished bool) *job {
	return newJob(m, state{suspended, finished}, template{})
}

type batchJobBody struct {
	Spec   suspendable `json:"spec"`
	Status conditioned `json:"status"`
}

func (b *batchJobBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.Suspend, b.Status.Conditions.AnyTrue("Complete", "Failed"))
}

type jobSetBody batchJobBody

func (b *jobSetBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.Suspend, b.Status.Conditions.AnyTrue("Completed", "Failed"))
}

type kubeflowBody struct {
	Spec struct {
		RunPolicy suspendable `json:"runPolicy"`
	} `json:"spec"`
	Status conditioned `json:"status"`
}

func (b *kubeflowBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.RunPolicy.Suspend, b.Status.Conditions.AnyTrue("Succeeded", "Failed"))
}

type rayJobBody struct {
	Spec   suspendable `json:"spec"`
	Status struct {
		Deployment string `json:"jobDeploymentStatus"`
		Job        string `json:"jobStatus"`
	} `json:"status"`
}

func (b *rayJobBody) reduce(m *audit.Meta) *job {
	s := b.Status
	return plainJob(m, b.Spec.Suspend, s.Deployment == "Complete" || s.Deployment == "Failed" || s.Job == "SUCCEEDED" || s.Job == "FAILED")
}

type rayClusterBody struct {
	Spec suspendable `json:"spec"`
}

func (b *rayClusterBody) reduce(m *audit.Meta) *job { return plainJob(m, b.Spec.Suspend, false) }

type rayServiceBody struct {
	Spec struct {
		Cluster suspendable `json:"rayClusterConfig"`
	} `json:"spec"`
}

func (b *rayServiceBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.Cluster.Suspend, false)
}

type appWrapperBody struct {
	Spec   suspendable `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`
}

func (b *appWrapperBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.Suspend, b.Status.Phase == "Succeeded" || b.Status.Phase == "Failed")
}

type sparkBody struct {
	Spec   suspendable `json:"spec"`
	Status struct {
		Application struct {
			State string `json:"state"`
		} `json:"applicationState"`
	} `json:"status"`
}

func (b *sparkBody) reduce(m *audit.Meta) *job {
	return plainJob(m, b.Spec.Suspend, slices.Contains([]string{"COMPLETED", "FAILED", "SUBMISSION_FAILED"}, b.Status.Application.State))
}
