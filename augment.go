package medley

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/jsonl"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/models/augment"
)

// AugmentOptions describe a run of [Augment]. Data, Base and Out are needed.
type AugmentOptions struct {
	Options
	Reading
	Data []string // annotated documents: files, folders or globs
	Base string   // an encoder with its masked-word head: a folder, or a name on the Hugging Face Hub
	Out  string   // a JSON Lines file

	// These are as in [augment.Options].
	Copies int
	Rate   float64
	Seed   uint64
}

// Augment writes the documents, each followed by copies in which some other words stand outside
// the entities.
func Augment(ctx context.Context, o AugmentOptions) (err error) {
	options := augment.Options{Copies: o.Copies, Rate: o.Rate, Seed: o.Seed, Report: o.Report}
	if len(o.Data) == 0 || o.Base == "" || o.Out == "" {
		return UsageError{errors.New("augmenting needs data, a base encoder and a file for the result")}
	}
	if err := options.Validate(); err != nil {
		return UsageError{err}
	}
	files, err := input.Expand(o.Data)
	if err = cmp.Or(err, checkApart(o.Out, files)); err != nil {
		return err
	}
	docs, err := corpus.Collect(o.labelledDocuments(files, o.Report))
	if err != nil {
		return err
	}
	base, err := o.openBase(ctx, o.Base)
	if err != nil {
		return err
	}
	defer base.Close() //nolint:errcheck // it was only read
	device, err := engine.Open(o.Engine)
	if err != nil {
		return err
	}
	o.Report.Notef("using %v", device)
	return cmp.Or(output.WriteFile(o.Out, func(w io.Writer) error {
		out := jsonl.NewWriter(w)
		for doc, err := range augment.Run(ctx, device, base, docs, options) {
			if err == nil {
				err = out.Write(doc)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}), device.Close())
}
