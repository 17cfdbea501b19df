package kubernetes

import (
	"testing"

	"upgrade-auditor/audit/audittest"
)

func TestCases(t *testing.T) { audittest.RunCases(t, Pack) }
