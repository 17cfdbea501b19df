package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Grafana paints a missing value in the first threshold's colour, which by default is green.
const neutral = "text"

var colors = []struct{ word, color string }{
	{"prohibited", "dark-red"},
	{"blocked", "orange"},
	{"blocking", "orange"},
	{"unknown", "purple"},
	{"advisory", "blue"},
	{"ready", "green"},
}

func colorOf(word string) string {
	for _, c := range colors {
		if c.word == word {
			return c.color
		}
	}
	return neutral
}

func thresholds(steps ...dashboard.Threshold) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps(append([]dashboard.Threshold{{Color: neutral}}, steps...))
}

func query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Datasource(datasource).Expr(expr)
}

// counter shows one number, in the colour once it is above zero.
func counter(color, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().WithTarget(query(expr).Instant()).
		NoValue("no data").Decimals(0).Orientation(common.VizOrientationAuto).
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeValue).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"})).
		Thresholds(thresholds(dashboard.Threshold{Value: new(1.0), Color: color}))
}

func graph(legend, unit, expr string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().WithTarget(query(expr).Range().LegendFormat(legend)).
		Unit(unit).Min(0).Thresholds(thresholds()).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom))
}

// graphOfWords draws one line for each verdict or impact, in its colour.
func graphOfWords(label, expr string) *timeseries.PanelBuilder {
	view := graph("{{"+label+"}}", "none", expr).Decimals(0).LineInterpolation(common.LineInterpolationStepAfter)
	for _, c := range colors {
		view.OverrideByName(c.word, []dashboard.DynamicConfigValue{
			{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &c.color}},
		})
	}
	return view
}

// A column shows a label, or the sample's value.
type column struct{ field, title, unit string }

func label(name string) column {
	words := strings.ReplaceAll(strings.TrimPrefix(name, "resource_"), "_", " ")
	return column{field: name, title: strings.ToUpper(words[:1]) + words[1:]}
}

func labels(names string, more ...column) []column {
	var columns []column
	for name := range strings.SplitSeq(names, ", ") {
		columns = append(columns, label(name))
	}
	return append(columns, more...)
}

func number(title string) column   { return column{"Value", title, "none"} }
func duration(title string) column { return column{"Value", title, "s"} }

type filterOptions struct {
	Include struct {
		Names []string `json:"names"`
	} `json:"include"`
}

type organizeOptions struct {
	IndexByName  map[string]int    `json:"indexByName"`
	RenameByName map[string]string `json:"renameByName"`
}

type matrixOptions struct {
	RowField    string `json:"rowField"`
	ColumnField string `json:"columnField"`
	ValueField  string `json:"valueField"`
}

// list shows a row for each series, with the largest value first.
func list(columns []column, expr string) *table.PanelBuilder {
	view := newTable(expr)
	var keep filterOptions
	organize := organizeOptions{map[string]int{}, map[string]string{}}
	for i, c := range columns {
		keep.Include.Names = append(keep.Include.Names, c.field)
		organize.IndexByName[c.field], organize.RenameByName[c.field] = i, c.title
		switch c.field {
		case "Value":
			view.OverrideByName(c.title, []dashboard.DynamicConfigValue{{Id: "unit", Value: c.unit}}).
				SortBy([]cog.Builder[common.TableSortByFieldState]{
					common.NewTableSortByFieldStateBuilder().DisplayName(c.title).Desc(true),
				})
		case "cluster":
			view.OverrideByName(c.title, linkToCluster())
		case "status", "impact":
			view.OverrideByName(c.title, coloredWords())
		}
	}
	return view.
		WithTransformation(dashboard.DataTransformerConfig{Id: "filterFieldsByName", Options: keep}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organize})
}

// grid shows the label "status" with a row for each cluster and a column for each pack.
func grid(expr string) *table.PanelBuilder {
	const corner = `cluster\pack` // Grafana's name for the first column
	return newTable(expr).
		WithTransformation(dashboard.DataTransformerConfig{Id: "groupingToMatrix", Options: matrixOptions{"cluster", "pack", "status"}}).
		OverrideByName(corner, linkToCluster()).
		OverrideByRegexp("/^(?!cluster).*/", coloredWords())
}

func newTable(expr string) *table.PanelBuilder {
	return table.NewPanelBuilder().
		WithTarget(query(namingCluster(expr)).Instant().Format(prometheus.PromQueryFormatTable)).
		Thresholds(thresholds()).Filterable(true).Inspect(true)
}

func linkToCluster() []dashboard.DynamicConfigValue {
	url := "/d/" + tag + "-cluster?var-cluster=${__value.raw:percentencode}" +
		"&${datasource:queryparam}&${cluster_label:queryparam}&${pack:queryparam}&${team:queryparam}"
	return []dashboard.DynamicConfigValue{{Id: "links", Value: []map[string]string{{"title": "Open this cluster", "url": url}}}}
}

func coloredWords() []dashboard.DynamicConfigValue {
	var mappings []dashboard.RegexMap
	for _, c := range colors {
		mappings = append(mappings, dashboard.RegexMap{Type: dashboard.MappingTypeRegexToText, Options: dashboard.DashboardRegexMapOptions{
			Pattern: "^" + c.word + ".*", Result: dashboard.ValueMappingResult{Color: &c.color},
		}})
	}
	return []dashboard.DynamicConfigValue{
		{Id: "mappings", Value: mappings},
		{Id: "custom.cellOptions", Value: common.NewTableColorTextCellOptions()},
	}
}
