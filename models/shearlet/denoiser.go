// Package shearlet removes noise from images with an undecimated shearlet transform, and from
// signals with its one-dimensional form, an undecimated wavelet transform.
//
// Samples that are NaN or infinite count as missing. They are bridged while the rest is cleaned,
// and come back as they were.
package shearlet

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/medley/medley/engine"
)

// Options say how much to remove. The zero value estimates the noise and thresholds hard.
type Options struct {
	// Sigma is the noise's standard deviation, in the data's units. If it is nil, each signal or
	// image gets its own estimate. Zero removes nothing.
	Sigma *float64
	// Soft also shrinks the coefficients that are kept, and uses lower thresholds.
	Soft bool
	// Unmeasured, if set, counts the signals and images that vary but give no estimate of their
	// noise, and so stay as they are.
	Unmeasured *atomic.Int64
}

// Validate reports a noise level that cannot be.
func (o Options) Validate() error {
	if o.Sigma != nil && !(*o.Sigma >= 0 && *o.Sigma <= largestSample) {
		return errors.New("sigma must be a finite number, zero or more")
	}
	return nil
}

// sigma returns the noise level of x.
func (o Options) sigma(x []float32, estimate func([]float32) float64) float64 {
	if o.Sigma != nil {
		return *o.Sigma
	}
	sigma := estimate(x)
	if sigma == 0 && varies(x) {
		o.countUnmeasured()
	}
	return sigma
}

func (o Options) countUnmeasured() {
	if o.Unmeasured != nil {
		o.Unmeasured.Add(1)
	}
}

// Denoiser keeps the steps that it has recorded on a device. It is safe for concurrent use.
type Denoiser struct {
	device  *engine.Device
	signals *engine.Steps[signalBatch, ports]

	mutex sync.Mutex // held through each call on images, since another might drop its bank
	banks map[shape]*bank
}

// New returns a denoiser, which must be closed before the device is.
func New(device *engine.Device) *Denoiser {
	return &Denoiser{device: device, signals: engine.NewSteps(device, engine.Inference, recordSignals), banks: map[shape]*bank{}}
}

// Close releases what the denoiser holds on the device.
func (d *Denoiser) Close() {
	d.signals.Free()
	d.dropBanks()
}
