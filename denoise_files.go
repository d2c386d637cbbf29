package medley

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/medley/medley/data/npy"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/data/picture"
	"github.com/medley/medley/data/recording"
	"github.com/medley/medley/internal/plot"
	"github.com/medley/medley/models/shearlet"
)

// startPictures hands the waiting pictures to workers, in one batch for each size.
func (d *denoising) startPictures(ctx context.Context) {
	bySize := map[[2]int][]*noisyFile{}
	for _, f := range d.waiting {
		size := [2]int{f.picture.Height, f.picture.Width}
		bySize[size] = append(bySize[size], f)
	}
	for size, files := range bySize {
		d.workers.Go(func() error { d.cleanPictures(ctx, files, size[0], size[1]); return nil })
	}
	d.waiting, d.values = nil, 0
}

func (d *denoising) cleanPictures(ctx context.Context, files []*noisyFile, height, width int) {
	planes := make([][]float32, len(files))
	for i, f := range files {
		planes[i] = f.picture.Pixels
	}
	cleaned := slices.Concat(planes...)
	err := d.cleanPlanes(ctx, cleaned, height, width)
	var writers errgroup.Group
	writers.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		f.picture.Pixels, cleaned = cleaned[:len(planes[i])], cleaned[len(planes[i]):]
		writers.Go(func() error {
			err := f.named(err)
			if err == nil {
				err = writePicture(f.out, f.picture)
			}
			if err == nil && f.plot != "" {
				err = d.drawPlane(f.plot, planes[i], f.picture.Pixels, height, width)
			}
			d.finish(ctx, f, err)
			return nil
		})
	}
	_ = writers.Wait() // each file keeps its own error
}

// named adds the file's name to an error of the denoiser.
func (f *noisyFile) named(err error) error {
	if err != nil {
		err = fmt.Errorf("%s: %w", f.Name(), err)
	}
	return err
}

func writePicture(path string, p *picture.Picture) error {
	if extensionOf(path) != ".npy" {
		return p.Write(path)
	}
	shape := append(slices.DeleteFunc([]int{p.Frames, p.Channels}, func(n int) bool { return n == 1 }), p.Height, p.Width)
	return output.WriteFile(path, func(w io.Writer) error {
		return npy.WriteAll(w, npy.Header{DType: npy.Float32, Shape: shape}, p.Pixels)
	})
}

// cleanArray streams the images in an array's last two axes, or the signals in its last one.
func (d *denoising) cleanArray(ctx context.Context, f *noisyFile) error {
	header := f.array.Header
	if len(header.Shape) == 0 || header.DType == npy.Bool {
		return fmt.Errorf("%s holds no signal or image: it needs numbers along at least one axis", f.Name())
	}
	last := len(header.Shape) - 1
	height, width, total := 1, header.Shape[last], header.Rows()*header.RowLen()
	if last > 0 && d.Dims != 1 {
		height = header.Shape[last-1]
	}
	area := max(height*width, 1)
	if area > picture.MaxPixels {
		return fmt.Errorf("%s: %d x %d values are over the limit of %d for one image or signal", f.Name(), height, width, picture.MaxPixels)
	}
	return output.WriteFile(f.out, func(out io.Writer) error {
		w, err := npy.NewWriter(out, header)
		if err != nil {
			return err
		}
		block := make([]float64, min(total, max(denoiseBatchValues/area, 1)*area))
		for done := 0; done < total && err == nil; done += len(block) {
			block = block[:min(len(block), total-done)]
			if err = npy.ReadValues(f.array, block); err == nil {
				err = d.cleanBlock(ctx, f, block, height, width)
			}
			if err == nil {
				err = npy.Write(w, block)
			}
		}
		return cmp.Or(err, w.Close())
	})
}

// cleanBlock sends only each plane's differences from one of its values through float32, so that
// a large offset costs no precision.
func (d *denoising) cleanBlock(ctx context.Context, f *noisyFile, block []float64, height, width int) error {
	finite := func(v float64) bool { return v-v == 0 }
	area, narrow := height*width, make([]float32, 0, len(block))
	var offsets []float64
	for plane := range slices.Chunk(block, area) {
		offset := plane[max(slices.IndexFunc(plane, finite), 0)]
		for _, v := range plane {
			if finite(v) {
				v = max(-math.MaxFloat32, min(v-offset, math.MaxFloat32))
			}
			narrow = append(narrow, float32(v))
		}
		offsets = append(offsets, offset)
	}
	if err := d.cleanPlanes(ctx, narrow, height, width); err != nil {
		return f.named(err)
	}
	var before, after []float32
	for i, v := range block {
		if finite(v) {
			block[i] = float64(narrow[i]) + offsets[i/area]
		}
		if f.plot != "" && i < area {
			before, after = append(before, float32(v)), append(after, float32(block[i]))
		}
	}
	if path := f.plot; path != "" {
		f.plot = ""
		return d.drawPlane(path, before, after, height, width)
	}
	return nil
}

// cleanRecording streams together the channels that have the same rate.
func (d *denoising) cleanRecording(ctx context.Context, f *noisyFile) error {
	r := f.recording
	for _, warning := range r.Warnings {
		d.Report.Notef("%s", warning)
	}
	groups, sources := map[int][]int{}, make([]func(start int, dst []float32) error, len(r.Channels))
	for c, channel := range r.Channels {
		sources[c] = func(start int, dst []float32) error { return r.Read(c, start, dst) }
		if !holdsEventCodes(r, channel) && channel.Fault == "" {
			groups[channel.Samples] = append(groups[channel.Samples], c)
		}
	}
	for samples, members := range groups {
		read := func(i, start int, dst []float32) error { return r.Read(members[i], start, dst) }
		stream, err := d.denoiser.Stream(shearlet.Channels{Count: len(members), Samples: samples, Read: read, Panel: d.Dims == 2}, d.method())
		if err != nil {
			return err
		}
		for i, c := range members {
			sources[c] = func(start int, dst []float32) error { return stream.Read(ctx, i, start, dst) }
		}
	}
	source := func(c, start int, dst []float32) error { return sources[c](start, dst) }
	if err := r.Write(ctx, f.out, source); err != nil || f.plot == "" {
		return err
	}
	var shown []plot.Channel
	for c, channel := range r.Channels[:min(len(r.Channels), plot.MaxChannels)] {
		before, after := make([]float32, min(channel.Samples, plottedSamples)), make([]float32, min(channel.Samples, plottedSamples))
		if err := cmp.Or(r.Read(c, 0, before), source(c, 0, after)); err != nil {
			return err
		}
		shown = append(shown, plot.Channel{Name: channel.Name, Unit: channel.Unit, Rate: channel.Rate, Before: before, After: after})
	}
	return plot.Signals(f.plot, shown)
}

// holdsEventCodes is true of the channel in which BDF keeps its trigger bits.
func holdsEventCodes(r *recording.Recording, channel recording.Channel) bool {
	return strings.HasPrefix(r.Format, "BDF") && channel.Name == "Status"
}
