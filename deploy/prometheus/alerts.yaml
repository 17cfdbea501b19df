# Alerts for upgrade-auditor. None is a page: an upgrade that cannot start breaks nothing today.
#
# Every expression groups by cluster, which drops the labels of Pods and replicas and is harmless
# where there is no such label. Most look back 10 minutes, so that an alert outlasts a restart.
groups:
  - name: upgrade-auditor.findings
    rules:
      - alert: UpgradeProhibited
        expr: max by (cluster, pack) (max_over_time(upgrade_auditor_violations{impact="prohibited"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: There is no supported upgrade path.
          description: '{{ $labels.pack }}{{ with $labels.cluster }} in {{ . }}{{ end }} has {{ $value }} prohibited finding(s). Do not start the upgrade.'
          runbook_url: docs/runbooks.md#upgradeprohibited

      - alert: UpgradeBlocked
        expr: max by (cluster, pack) (max_over_time(upgrade_auditor_violations{impact="blocking"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something must be fixed before the upgrade.
          description: '{{ $labels.pack }}{{ with $labels.cluster }} in {{ . }}{{ end }} has {{ $value }} blocking finding(s).'
          runbook_url: docs/runbooks.md#upgradeblocked

      - alert: UpgradeBlockedByTeam
        expr: |
          sum by (cluster, resource_team) (
            max by (cluster, resource_team, resource_namespace, rule, impact) (
              max_over_time(upgrade_auditor_namespace_violations{impact=~"prohibited|blocking"}[10m])
            )
          ) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: A team's objects stop an upgrade.
          description: 'Team {{ $labels.resource_team }} has {{ $value }} prohibited or blocking finding(s){{ with $labels.cluster }} in {{ . }}{{ end }}.'
          runbook_url: docs/runbooks.md#upgradeblockedbyteam

      - alert: UpgradeRulesUnknown
        expr: |
          count by (cluster, pack) (
            max by (cluster, pack, rule) (max_over_time(upgrade_auditor_rule_state{state="unknown"}[10m]))
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Some rules cannot see what they need.
          description: '{{ $value }} rule(s) of {{ $labels.pack }} are unknown{{ with $labels.cluster }} in {{ . }}{{ end }}, so blockers may be hidden.'
          runbook_url: docs/runbooks.md#upgraderulesunknown

      # A target outside the known versions, or nothing to judge, leaves every rule known.
      - alert: UpgradeVerdictUnknown
        expr: |
          max by (cluster) (max_over_time(upgrade_auditor_cluster_verdict{verdict="unknown"}[10m])) > 0
          unless max by (cluster) (max_over_time(upgrade_auditor_rule_state{state="unknown"}[10m]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The auditor cannot vouch for the upgrade.
          description: 'The verdict{{ with $labels.cluster }} in {{ . }}{{ end }} is unknown, although no rule is. Check the targets.'
          runbook_url: docs/runbooks.md#upgradeverdictunknown

      - alert: UpgradeWaiverExpiring
        expr: |
          0 < (
            max by (cluster, waiver) (last_over_time(upgrade_auditor_waiver_expiry_timestamp_seconds[10m])) - time()
          ) < 7 * 86400
        for: 15m
        labels: {severity: info}
        annotations:
          summary: A waiver expires within a week.
          description: 'Waiver {{ $labels.waiver }}{{ with $labels.cluster }} in {{ . }}{{ end }} expires in {{ $value | humanizeDuration }}. Its findings will count again.'
          runbook_url: docs/runbooks.md#upgradewaiverexpiring

  - name: upgrade-auditor.health
    rules:
      - alert: UpgradeAuditorSourceUnreadable
        expr: max by (cluster, resource) (max_over_time(upgrade_auditor_source_state{state!="ready"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The auditor cannot read a resource.
          description: 'The auditor{{ with $labels.cluster }} in {{ . }}{{ end }} cannot read {{ $labels.resource }}.'
          runbook_url: docs/runbooks.md#upgradeauditorsourceunreadable

      # min: one stuck replica is enough to serve old findings. The second half is a first audit that never ends.
      - alert: UpgradeAuditorAuditOverdue
        expr: |
          time() - min by (cluster) (upgrade_auditor_audit_due_timestamp_seconds) > 300
          or (
            group by (cluster) (upgrade_auditor_build_info)
            unless group by (cluster) (upgrade_auditor_audit_due_timestamp_seconds)
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A scheduled audit has not finished.
          description: 'The auditor{{ with $labels.cluster }} in {{ . }}{{ end }} is behind its schedule, so its findings are out of date.'
          runbook_url: docs/runbooks.md#upgradeauditorauditoverdue

      # absent() would stay silent while any other cluster reports.
      - alert: UpgradeAuditorVanished
        expr: |
          group by (cluster) (max_over_time(upgrade_auditor_build_info[1d]))
          unless group by (cluster) (upgrade_auditor_build_info)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An auditor has stopped reporting.
          description: 'The auditor{{ with $labels.cluster }} in {{ . }}{{ end }} reported within the last day and is silent now. Its other alerts have resolved for lack of data.'
          runbook_url: docs/runbooks.md#upgradeauditorvanished

      - alert: UpgradeAuditorSeriesDropped
        expr: max by (cluster, family) (max_over_time(upgrade_auditor_dropped_series[10m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: There are more findings than the metrics list.
          description: 'The auditor{{ with $labels.cluster }} in {{ . }}{{ end }} left out {{ $value }} series of {{ $labels.family }}. Verdicts and the counts by pack and rule stay exact.'
          runbook_url: docs/runbooks.md#upgradeauditorseriesdropped

      - alert: UpgradeAuditorConfigRejected
        expr: min by (cluster) (min_over_time(upgrade_auditor_config_last_reload_successful[10m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The auditor rejected its new configuration.
          description: 'The auditor{{ with $labels.cluster }} in {{ . }}{{ end }} still runs on its previous configuration, and would not start with the new one.'
          runbook_url: docs/runbooks.md#upgradeauditorconfigrejected
