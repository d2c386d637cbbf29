package medley

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/internal/plot"
)

// The extensions that promise a format.
var (
	imageExtensions  = []string{".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy"}
	sensorExtensions = slices.Concat(imageExtensions, []string{".dcm", ".dicom", ".hea", ".edf", ".bdf"})
	knownExtensions  = slices.Concat(sensorExtensions, strings.Fields(".csv .tsv .jsonl .npz .xlsx .xls .ts .parquet .mat .h5 .svg .pdf .bmp .gif .xml .html .zip"))
)

// checkExtension refuses a path that promises a format other than those which can be written.
func checkExtension(path string, written ...string) error {
	if extension := input.Extension(path); slices.Contains(knownExtensions, extension) && !slices.Contains(written, extension) {
		return fmt.Errorf("cannot write these results to %s: use %s", path, strings.Join(written, " or "))
	}
	return nil
}

// checkPlot refuses a plot that cannot be drawn, or that would replace an input. No path is fine.
func checkPlot(path string, inputs []input.File) error {
	if err := cmp.Or(plot.Check(path), checkApart(path, inputs)); err != nil {
		return UsageError{err}
	}
	return nil
}
