package fleet

import (
	"context"

	"golang.org/x/sync/errgroup"

	"upgrade-auditor/audit"
)

// sideBySide bounds the memory of auditing a large fleet, while leaving room to wait for dead clusters.
const sideBySide = 32

// Once audits each member one time. If some files cannot be read, it returns the report on the others and an error.
// A single cluster that cannot be reached gives only an error; among several, it is unknown.
func Once(ctx context.Context, members []Member, plan audit.PlanMode) ([]*audit.Report, error) {
	if m := members[0]; !m.IsCluster() {
		source, err := m.ReadFiles()
		if err != nil && m.env.Progress.Load() == 0 { // A report on nothing would only bury the error.
			return nil, err
		}
		return []*audit.Report{m.Engine(source, plan).Audit(ctx)}, err
	}
	reports := make([]*audit.Report, len(members))
	var audits errgroup.Group
	audits.SetLimit(sideBySide)
	for i, m := range members {
		audits.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, m.settings.Timeout)
			defer cancel()
			source, err := m.Connect(ctx, false)
			if err != nil && len(members) == 1 {
				source.Close()
				return err
			}
			defer source.Close()
			reports[i] = m.Engine(source, plan).Audit(ctx)
			return nil
		})
	}
	if err := audits.Wait(); err != nil {
		return nil, err
	}
	return reports, nil
}
