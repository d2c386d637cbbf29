package medley

import (
	"github.com/medley/medley/data"
	"github.com/medley/medley/data/brat"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/notes"
	"github.com/medley/medley/data/parquet"
	"github.com/medley/medley/data/xlsx"
	"github.com/medley/medley/progress"
)

func (r Reading) corpusOptions() corpus.Options {
	return corpus.Options{
		Format: corpus.Format(r.Format), Group: r.Group,
		Notes: notes.Options{Text: r.Text, ID: r.ID, Sheet: r.Sheet, Workbook: xlsx.Cells, Parquet: parquet.Cells},
	}
}

// documents reads texts whose entities are to be found anew. It leaves out brat's further lines,
// which would come to describe whichever new entities took the old ids.
func (r Reading) documents(files []input.File) corpus.Stream {
	return withoutBratLines(r.corpusOptions().Read(files))
}

func withoutBratLines(docs corpus.Stream) corpus.Stream {
	return func(yield func(data.Document, error) bool) {
		for doc, err := range docs {
			if delete(doc.Fields, brat.Field); !yield(doc, err) {
				return
			}
		}
	}
}

func (r Reading) labelledDocuments(files []input.File, report progress.Reporter) corpus.Stream {
	return r.corpusOptions().ReadLabelled(files, report)
}
