package audit

import "slices"

// TargetInstalled, as a target, stands for the installed version.
const TargetInstalled = "installed"

// Options are the admin's choices.
type Options struct {
	ClusterName string
	// Targets and Installed hold a version by pack name. The caller has checked that they parse.
	Targets, Installed map[string]string
	Disabled           map[string]bool // by rule id
	ReadSecrets        bool
	// TeamLabel is the label that names an object's team. Sources put its value in [Origin].
	TeamLabel string
	Waivers   []Waiver
	Plan      PlanMode
}

// Declarations lists every input that the enabled rules may read in the given scope.
func (o Options) Declarations(packs []*Pack, scope Scope) []*Declaration {
	var inputs Inputs
	for _, pack := range packs {
		for _, rule := range pack.Rules {
			if !o.Disabled[rule.ID] {
				inputs = append(inputs, pack.Inputs, rule.Inputs)
			}
		}
	}
	if o.TeamLabel != "" {
		inputs = append(inputs, namespaceTeams)
	}
	return slices.DeleteFunc(inputs.declarations(), func(d *Declaration) bool {
		return o.withholds(d, scope) || d.absentFrom(scope)
	})
}

func (o Options) withholds(d *Declaration, scope Scope) bool {
	return scope == ScopeCluster && !o.ReadSecrets && d.Resource.Is(Secrets)
}

func (d *Declaration) absentFrom(scope Scope) bool {
	if scope == ScopeCluster {
		return d.Access == FilesOnly || d.Resource.Is(AnyFileObject)
	}
	return d.Resource.Is(APIRequests)
}
