package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	tag       = "upgrade-auditor"
	gridWidth = 24
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

type board struct {
	name, title, description string
	since                    string
	rows                     []row
}

// The panels of a row share its width equally.
type row struct {
	height uint32
	panels []panel
}

func rowOf(height uint32, panels ...panel) row { return row{height, panels} }

type panel struct {
	title, description string
	view               cog.Builder[dashboard.Panel]
}

// placedPanel adds what all kinds of panel have in common.
type placedPanel struct {
	panel
	id       uint32
	position dashboard.GridPos
}

func (p placedPanel) Build() (dashboard.Panel, error) {
	model, err := p.view.Build()
	model.Id, model.GridPos, model.Datasource = &p.id, &p.position, &datasource
	model.Title, model.Description = &p.title, &p.description
	return model, err
}

//nolint:staticcheck // Schema v2 would shut out every Grafana before 12.
func (b board) builder() *dashboard.DashboardBuilder {
	builder := dashboard.NewDashboardBuilder("Upgrade auditor / "+b.title).
		Uid(tag+"-"+b.name).Description(b.description).Tags([]string{tag}).
		Time(b.since, "now").Refresh("5m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("Upgrade auditor").
			Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{tag}).IncludeVars(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(dashboard.NewTextBoxVariableBuilder("cluster_label").Label("Cluster label").
			Description("The label that tells clusters apart.").
			DefaultValue(dashboard.StringOrMap{String: new("cluster")}).Current(option("cluster", "cluster"))).
		WithVariable(filter("cluster", "Cluster", "upgrade_auditor_build_info", clusterLabel)).
		WithVariable(filter("pack", "Pack", series("verdict"), "pack")).
		WithVariable(filter("team", "Team", series("namespace_violations"), "resource_team"))

	var id, y uint32
	for _, r := range b.rows {
		width := gridWidth / uint32(len(r.panels))
		for i, p := range r.panels {
			id++
			builder.WithPanel(placedPanel{p, id, dashboard.GridPos{X: uint32(i) * width, Y: y, W: width, H: r.height}})
		}
		y += r.height
	}
	return builder
}

func filter(name, title, selector, label string) *dashboard.QueryVariableBuilder {
	query := fmt.Sprintf("label_values(%s, %s)", selector, label)
	return dashboard.NewQueryVariableBuilder(name).Label(title).Datasource(datasource).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).Current(option("All", "$__all")).
		AllValue(".*") // also matches series that lack the label
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: &text},
		Value: dashboard.StringOrArrayOfString{String: &value},
	}
}
