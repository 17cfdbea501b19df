# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: prohibited outlasts a restart with a gap, and resolves after the fix
    interval: 1m
    input_series:
      - series: upgrade_auditor_violations{cluster="eu", pod="old", pack="odh", impact="prohibited"}
        values: 1x20 stale
      - series: upgrade_auditor_violations{cluster="eu", pod="new", pack="odh", impact="prohibited"}
        values: _x25 1x10 0x30
      - series: upgrade_auditor_violations{cluster="us", pod="a", pack="odh", impact="prohibited"}
        values: 0x60
    alert_rule_test:
      - alertname: UpgradeProhibited
        eval_time: 14m
        exp_alerts: []
      - alertname: UpgradeProhibited
        eval_time: 23m
        exp_alerts:
          - exp_labels: {cluster: eu, pack: odh, severity: warning}
            exp_annotations:
              summary: There is no supported upgrade path.
              description: odh in eu has 1 prohibited finding(s). Do not start the upgrade.
              runbook_url: docs/runbooks.md#upgradeprohibited
      - alertname: UpgradeProhibited
        eval_time: 27m
        exp_alerts:
          - exp_labels: {cluster: eu, pack: odh, severity: warning}
            exp_annotations:
              summary: There is no supported upgrade path.
              description: odh in eu has 1 prohibited finding(s). Do not start the upgrade.
              runbook_url: docs/runbooks.md#upgradeprohibited
      - alertname: UpgradeProhibited
        eval_time: 47m
        exp_alerts: []

  - name: blocked counts two replicas once, with and without a cluster label
    interval: 1m
    input_series:
      - series: upgrade_auditor_violations{cluster="eu", pod="a", pack="kueue", impact="blocking"}
        values: 3x40
      - series: upgrade_auditor_violations{cluster="eu", pod="b", pack="kueue", impact="blocking"}
        values: 3x40
      - series: upgrade_auditor_violations{pod="a", pack="kueue", impact="blocking"}
        values: 2x40
      - series: upgrade_auditor_violations{cluster="us", pod="a", pack="kueue", impact="advisory"}
        values: 9x40
      - series: upgrade_auditor_violations{cluster="flicker", pod="a", pack="kueue", impact="blocking"}
        values: 1 0x40
    alert_rule_test:
      - alertname: UpgradeBlocked
        eval_time: 31m
        exp_alerts:
          - exp_labels: {cluster: eu, pack: kueue, severity: warning}
            exp_annotations:
              summary: Something must be fixed before the upgrade.
              description: kueue in eu has 3 blocking finding(s).
              runbook_url: docs/runbooks.md#upgradeblocked
          - exp_labels: {pack: kueue, severity: warning}
            exp_annotations:
              summary: Something must be fixed before the upgrade.
              description: kueue has 2 blocking finding(s).
              runbook_url: docs/runbooks.md#upgradeblocked

  - name: a team's namespaces add up and its replicas do not
    interval: 1m
    input_series:
      - series: upgrade_auditor_namespace_violations{cluster="eu", pod="a", rule="r", impact="blocking", resource_namespace="train", resource_team="vision"}
        values: 2x40
      - series: upgrade_auditor_namespace_violations{cluster="eu", pod="b", rule="r", impact="blocking", resource_namespace="train", resource_team="vision"}
        values: 2x40
      - series: upgrade_auditor_namespace_violations{cluster="eu", pod="a", rule="r", impact="prohibited", resource_namespace="serve", resource_team="vision"}
        values: 1x40
      - series: upgrade_auditor_namespace_violations{cluster="eu", pod="a", rule="r", impact="advisory", resource_namespace="serve", resource_team="vision"}
        values: 7x40
    alert_rule_test:
      - alertname: UpgradeBlockedByTeam
        eval_time: 31m
        exp_alerts:
          - exp_labels: {cluster: eu, resource_team: vision, severity: info}
            exp_annotations:
              summary: A team's objects stop an upgrade.
              description: Team vision has 3 prohibited or blocking finding(s) in eu.
              runbook_url: docs/runbooks.md#upgradeblockedbyteam

  - name: a rule is unknown once whatever the causes, and a start-up is not reported
    interval: 1m
    input_series:
      - series: upgrade_auditor_rule_state{cluster="eu", pod="a", pack="odh", rule="one", state="unknown", cause="forbidden"}
        values: 1x40
      - series: upgrade_auditor_rule_state{cluster="eu", pod="b", pack="odh", rule="one", state="unknown", cause="stale"}
        values: 1x40
      - series: upgrade_auditor_rule_state{cluster="eu", pod="a", pack="odh", rule="two", state="unchecked", cause="secrets"}
        values: 1x40
      - series: upgrade_auditor_rule_state{cluster="us", pod="a", pack="odh", rule="one", state="unknown", cause="syncing"}
        values: 1x2 stale
    alert_rule_test:
      - alertname: UpgradeRulesUnknown
        eval_time: 31m
        exp_alerts:
          - exp_labels: {cluster: eu, pack: odh, severity: warning}
            exp_annotations:
              summary: Some rules cannot see what they need.
              description: 1 rule(s) of odh are unknown in eu, so blockers may be hidden.
              runbook_url: docs/runbooks.md#upgraderulesunknown

  - name: only a waiver in its last week is reported
    interval: 1m
    input_series:
      - series: upgrade_auditor_waiver_expiry_timestamp_seconds{cluster="eu", waiver="soon"}
        values: 87600x20
      - series: upgrade_auditor_waiver_expiry_timestamp_seconds{cluster="eu", waiver="later"}
        values: 700000x20
      - series: upgrade_auditor_waiver_expiry_timestamp_seconds{cluster="eu", waiver="expired"}
        values: 60x20
    alert_rule_test:
      - alertname: UpgradeWaiverExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cluster: eu, waiver: soon, severity: info}
            exp_annotations:
              summary: A waiver expires within a week.
              description: Waiver soon in eu expires in 1d 0h 0m 0s. Its findings will count again.
              runbook_url: docs/runbooks.md#upgradewaiverexpiring

  - name: a source stays unreadable while its state changes
    interval: 1m
    input_series:
      - series: upgrade_auditor_source_state{cluster="eu", resource="jobs.batch", state="stale"}
        values: 1x15 0x25
      - series: upgrade_auditor_source_state{cluster="eu", resource="jobs.batch", state="forbidden"}
        values: 0x15 1x25
      - series: upgrade_auditor_source_state{cluster="eu", resource="nodes", state="ready"}
        values: 1x40
      - series: upgrade_auditor_source_state{cluster="eu", resource="nodes", state="failed"}
        values: 0x40
    alert_rule_test:
      - alertname: UpgradeAuditorSourceUnreadable
        eval_time: 31m
        exp_alerts:
          - exp_labels: {cluster: eu, resource: jobs.batch, severity: warning}
            exp_annotations:
              summary: The auditor cannot read a resource.
              description: The auditor in eu cannot read jobs.batch.
              runbook_url: docs/runbooks.md#upgradeauditorsourceunreadable

  - name: an unknown verdict alerts unless a rule explains it or the auditor has only just started
    interval: 1m
    input_series:
      - series: upgrade_auditor_cluster_verdict{cluster="unvouched", verdict="unknown"}
        values: 1x40
      - series: upgrade_auditor_cluster_verdict{cluster="started", verdict="unknown"}
        values: 1x2 0x37
      - series: upgrade_auditor_cluster_verdict{cluster="locked", verdict="unknown"}
        values: 1x40
      - series: upgrade_auditor_rule_state{cluster="locked", pack="kueue", rule="a", state="unknown"}
        values: 1x40
    alert_rule_test:
      - alertname: UpgradeVerdictUnknown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {cluster: unvouched, severity: warning}
            exp_annotations:
              summary: The auditor cannot vouch for the upgrade.
              description: The verdict in unvouched is unknown, although no rule is. Check the targets.
              runbook_url: docs/runbooks.md#upgradeverdictunknown

  - name: overdue fits any schedule, one stuck replica and a first audit that never ends
    interval: 1m
    input_series:
      - series: upgrade_auditor_audit_due_timestamp_seconds{cluster="stuck", pod="a"}
        values: 300x40
      - series: upgrade_auditor_audit_due_timestamp_seconds{cluster="stuck", pod="b"}
        values: 300+60x40
      - series: upgrade_auditor_audit_due_timestamp_seconds{cluster="daily", pod="a"}
        values: 86400x40
      - series: upgrade_auditor_build_info{cluster="daily"}
        values: 1x40
      - series: upgrade_auditor_build_info{cluster="starting"}
        values: 1x40
    alert_rule_test:
      - alertname: UpgradeAuditorAuditOverdue
        eval_time: 30m
        exp_alerts:
          - exp_labels: {cluster: stuck, severity: warning}
            exp_annotations:
              summary: A scheduled audit has not finished.
              description: The auditor in stuck is behind its schedule, so its findings are out of date.
              runbook_url: docs/runbooks.md#upgradeauditorauditoverdue
          - exp_labels: {cluster: starting, severity: warning}
            exp_annotations:
              summary: A scheduled audit has not finished.
              description: The auditor in starting is behind its schedule, so its findings are out of date.
              runbook_url: docs/runbooks.md#upgradeauditorauditoverdue

  - name: one cluster vanishes while another replaces its Pod
    interval: 1m
    input_series:
      - series: upgrade_auditor_build_info{cluster="eu", pod="a"}
        values: 1x5 stale
      - series: upgrade_auditor_build_info{pod="a"}
        values: 1x5 stale
      - series: upgrade_auditor_build_info{cluster="us", pod="old"}
        values: 1x5 stale
      - series: upgrade_auditor_build_info{cluster="us", pod="new"}
        values: _x9 1x30
    alert_rule_test:
      - alertname: UpgradeAuditorVanished
        eval_time: 25m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: An auditor has stopped reporting.
              description: The auditor in eu reported within the last day and is silent now. Its other alerts have resolved for lack of data.
              runbook_url: docs/runbooks.md#upgradeauditorvanished
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An auditor has stopped reporting.
              description: The auditor reported within the last day and is silent now. Its other alerts have resolved for lack of data.
              runbook_url: docs/runbooks.md#upgradeauditorvanished

  - name: dropped series are reported by family
    interval: 1m
    input_series:
      - series: upgrade_auditor_dropped_series{cluster="eu", family="violation_info"}
        values: 40x40
      - series: upgrade_auditor_dropped_series{cluster="eu", family="namespace_violations"}
        values: 0x40
    alert_rule_test:
      - alertname: UpgradeAuditorSeriesDropped
        eval_time: 31m
        exp_alerts:
          - exp_labels: {cluster: eu, family: violation_info, severity: info}
            exp_annotations:
              summary: There are more findings than the metrics list.
              description: The auditor in eu left out 40 series of violation_info. Verdicts and the counts by pack and rule stay exact.
              runbook_url: docs/runbooks.md#upgradeauditorseriesdropped

  - name: one replica rejecting the configuration is enough
    interval: 1m
    input_series:
      - series: upgrade_auditor_config_last_reload_successful{cluster="eu", pod="a"}
        values: 0x20
      - series: upgrade_auditor_config_last_reload_successful{cluster="eu", pod="b"}
        values: 1x20
      - series: upgrade_auditor_config_last_reload_successful{cluster="us", pod="a"}
        values: 1x20
    alert_rule_test:
      - alertname: UpgradeAuditorConfigRejected
        eval_time: 16m
        exp_alerts:
          - exp_labels: {cluster: eu, severity: warning}
            exp_annotations:
              summary: The auditor rejected its new configuration.
              description: The auditor in eu still runs on its previous configuration, and would not start with the new one.
              runbook_url: docs/runbooks.md#upgradeauditorconfigrejected
