// Package dashboards_test checks the committed dashboards, as Grafana would read them.
package dashboards_test

import (
	"encoding/json"
	"image"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type panel struct {
	Name    string `json:"-"` // "dashboard/title"
	Title   string
	Type    string
	GridPos struct{ X, Y, W, H int }
	Targets []struct{ Expr, LegendFormat string }

	Transformations []struct {
		Options struct {
			Include                           struct{ Names []string }
			RowField, ColumnField, ValueField string
		}
	}
	FieldConfig struct {
		Defaults struct {
			Thresholds struct{ Steps []struct{ Color string } }
		}
	}
}

type dashboard struct {
	Panels     []panel
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
}

func loadDashboards(t *testing.T) []dashboard {
	var all []dashboard
	for _, name := range []string{"fleet", "cluster", "health"} {
		content, err := os.ReadFile(name + ".json")
		require.NoError(t, err)
		var d dashboard
		require.NoError(t, json.Unmarshal(content, &d))
		require.NotEmpty(t, d.Panels)
		for i, p := range d.Panels {
			require.Len(t, p.Targets, 1)
			d.Panels[i].Name = name + "/" + p.Title
		}
		all = append(all, d)
	}
	return all
}

// fields lists the labels that the panel shows, with "Value" for the number.
func (p panel) fields() []string {
	switch p.Type {
	case "stat":
		return []string{"Value"}
	case "timeseries":
		return []string{strings.Trim(p.Targets[0].LegendFormat, "{}"), "Value"}
	}
	first := p.Transformations[0].Options
	if first.RowField != "" {
		return []string{first.RowField, first.ColumnField, first.ValueField}
	}
	return first.Include.Names
}

func (p panel) area() image.Rectangle {
	return image.Rect(p.GridPos.X, p.GridPos.Y, p.GridPos.X+p.GridPos.W, p.GridPos.Y+p.GridPos.H)
}

func TestPanelsDoNotOverlap(t *testing.T) {
	for _, d := range loadDashboards(t) {
		for i, p := range d.Panels {
			assert.False(t, p.area().Empty(), p.Name)
			assert.LessOrEqual(t, p.area().Max.X, 24, p.Name)
			for _, earlier := range d.Panels[:i] {
				assert.False(t, p.area().Overlaps(earlier.area()), "%s overlaps %s", p.Name, earlier.Name)
			}
		}
	}
}

// Grafana paints "no data" in the first threshold's colour, and in green when there is none.
func TestNoDataIsNeverGreen(t *testing.T) {
	for _, d := range loadDashboards(t) {
		for _, p := range d.Panels {
			steps := p.FieldConfig.Defaults.Thresholds.Steps
			require.NotEmpty(t, steps, p.Name)
			assert.Equal(t, "text", steps[0].Color, p.Name)
		}
	}
}
