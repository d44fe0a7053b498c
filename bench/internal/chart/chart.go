// Package chart draws small bar charts.
package chart

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/greenhub/greenhub/bench/internal/report"
)

// Bars is a chart with a cluster of bars for each group, one bar a series.
type Bars struct {
	Title, Axis string
	Groups      []string
	Series      []Series
}

// A Series is the bars of one colour.
type Series struct {
	Name   string
	Colour int       // a small number; keep it the same from chart to chart
	Values []float64 // one for each group; NaN leaves a gap
}

const (
	width, height = 620, 270 // points
	clustersWidth = 430      // what the axis and the legend leave
)

// These colours stay apart for readers with the common kinds of colour blindness.
var palette = []color.RGBA{
	{0x88, 0x88, 0x88, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x00, 0x72, 0xb2, 0xff}, {0x00, 0x9e, 0x73, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x22, 0x22, 0x22, 0xff},
	{0xf0, 0xe4, 0x42, 0xff},
}

// Save writes the chart in the format that the file's extension names, such as .svg or .png.
func (b Bars) Save(file string) error {
	p := plot.New()
	p.Title.Text = b.Title
	p.Y.Label.Text = b.Axis
	p.Title.Padding = 10
	p.Title.TextStyle.Font = sans(13)
	for _, style := range []*text.Style{&p.X.Tick.Label, &p.Y.Tick.Label, &p.Y.Label.TextStyle, &p.Legend.TextStyle} {
		style.Font = sans(10)
	}
	p.Legend.Top = true
	for i := range b.Series {
		if err := b.addSeries(p, i); err != nil {
			return fmt.Errorf("chart %q, %s: %w", b.Title, b.Series[i].Name, err)
		}
	}
	p.NominalX(b.Groups...)
	// The legend stands in the empty space to the right of the last cluster.
	p.X.Min = -0.5
	p.X.Max = 1.3*float64(len(b.Groups)) - 0.5
	p.Y.Min = 0
	p.Y.Max = 1.08 * p.Y.Max
	return p.Save(width, height, file)
}

func (b Bars) addSeries(p *plot.Plot, index int) error {
	series := b.Series[index]
	thickness := min(30, 0.85*clustersWidth/vg.Length(len(b.Groups)*len(b.Series)))
	offset := thickness * vg.Length(2*index+1-len(b.Series)) / 2

	heights := make(plotter.Values, len(series.Values))
	var captions plotter.XYLabels
	for group, value := range series.Values {
		if !math.IsNaN(value) {
			heights[group] = value
			captions.XYs = append(captions.XYs, plotter.XY{X: float64(group), Y: value})
			captions.Labels = append(captions.Labels, report.Rounded(value))
		}
	}
	bars, err := plotter.NewBarChart(heights, thickness)
	if err != nil {
		return err
	}
	bars.Offset = offset
	bars.Color = palette[series.Colour%len(palette)]
	bars.LineStyle.Width = 0
	labels, err := plotter.NewLabels(captions)
	if err != nil {
		return err
	}
	labels.Offset = vg.Point{X: offset, Y: 2}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font = sans(min(9, thickness/2.1))
		labels.TextStyle[i].XAlign = text.XCenter
	}
	p.Add(bars, labels)
	p.Legend.Add(series.Name, bars)
	return nil
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}
