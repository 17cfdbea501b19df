package audit

import (
	"cmp"
	"fmt"
	"slices"
)

// step is a move from the installed version to a target.
type step struct {
	installed, target Version
	// note tells the user that the rules run on other facts than those of the target.
	note string
	// unvouched makes the pack's verdict unknown at best.
	unvouched bool
}

// stepTo resolves the admin's choice of target. The target is zero if that is the installed version, and there is none.
func (p *Pack) stepTo(choice string, installed Version) step {
	s := step{installed: installed}
	if len(p.Known) == 0 {
		return s
	}
	oldest, newest := p.Known[0], p.Known[len(p.Known)-1]
	switch {
	case choice == TargetInstalled:
		s.target = installed
	case choice != "":
		s.target, _ = ParseVersion(choice)
	case p.NextMinor && !installed.IsZero():
		s.target = Version{installed.Major, installed.Minor + 1}
	default:
		s.target = slices.MaxFunc([]Version{newest, installed}, Version.Compare)
	}
	switch {
	case s.target.IsZero() && choice == TargetInstalled:
	case s.target.Compare(installed) < 0:
		s.note, s.unvouched = fmt.Sprintf("%s to %s is a downgrade, which cannot be vouched for", installed, s.target), true
	case s.target.Compare(newest) > 0 && s.target == installed:
		s.note = fmt.Sprintf("%s is newer than the newest known version; judged on the facts of %s", s.target, newest)
	case !(Range{oldest, newest}).Contains(s.target):
		s.note, s.unvouched = fmt.Sprintf("%s is outside the known versions (%s); judged on the facts of %s, so it cannot be vouched for",
			cmp.Or(s.target.String(), choice), Range{oldest, newest}, p.nearest(s.target)), true
	}
	return s
}

// nearest is the newest known version that is not after target, or else the oldest.
func (p *Pack) nearest(target Version) Version {
	i, found := slices.BinarySearchFunc(p.Known, target, Version.Compare)
	if !found {
		i = max(i-1, 0)
	}
	return p.Known[i]
}

// judgedAs is the target that the rules get.
func (p *Pack) judgedAs(target Version) Version {
	if p.ExactTarget || len(p.Known) == 0 {
		return target
	}
	return p.nearest(target)
}
