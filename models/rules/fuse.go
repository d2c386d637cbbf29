package rules

import (
	"context"
	"math"

	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/samples"
	"github.com/medley/medley/models/pca"
)

// Fuse rebuilds, in place, channels of one length from their leading principal components, so that
// channels which share a source cancel each other's noise. It returns how many components it kept.
//
// Noise has the standard deviation of each channel's noise, by which the channel is scaled. If count
// is zero, the components that are kept are those with more signal than noise; dropping others would
// make unrelated channels look related. For the same reason a channel that they hardly explain stays
// as it is. So does one without noise or spread, and any row with a missing value.
func Fuse(ctx context.Context, device *engine.Device, channels [][]float64, noise []float64, count int) (kept int, err error) {
	var members []int
	for c, values := range channels {
		if _, deviation := moments(values); noise[c] > 0 && deviation > 0 {
			members = append(members, c)
		}
	}
	if len(members) < 2 {
		return len(members), nil
	}
	width := len(members)
	rows, complete := pca.Rows[float64]{Cols: width}, []int{}
	for at := range channels[0] {
		sum := 0.0
		for _, c := range members {
			rows.Values, sum = append(rows.Values, channels[c][at]/noise[c]), sum+channels[c][at]
		}
		if samples.Missing(sum) {
			rows.Values = rows.Values[:len(rows.Values)-width]
		} else {
			complete = append(complete, at)
		}
	}
	if len(complete) <= 2*width { // too few to tell components from chance
		return width, nil
	}
	model, err := pca.Fit(ctx, device, rows, pca.Options{Float64: true})
	if err != nil {
		return 0, err
	}
	for kept < model.Count() && (kept < count || count == 0 && model.Variances[kept] > 2) {
		kept++
	}
	if kept == width {
		return kept, nil
	}
	components, explained := make([]float64, model.Count()), explainedColumns(model, kept)
	for i, at := range complete {
		model.Project(components, rows.Values[i*width:][:width])
		for _, column := range explained {
			value := model.Mean[column]
			for k, component := range components[:kept] {
				value += component * float64(model.Axes[k*width+column])
			}
			channels[members[column]][at] = value * noise[members[column]]
		}
	}
	return kept, nil
}

// explainedColumns lists those that have over half of their variance in the first components.
func explainedColumns(model *pca.Model, components int) (columns []int) {
	for column := range model.Cols() {
		lead := 0.0
		for k, variance := range model.Variances {
			part := variance * math.Pow(float64(model.Axes[k*model.Cols()+column]), 2)
			if k >= components {
				part = -part
			}
			lead += part
		}
		if lead > 0 {
			columns = append(columns, column)
		}
	}
	return columns
}
