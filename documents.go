package medley

import (
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/progress"
)

func (r Reading) documents(files []input.File) corpus.Stream {
	return corpus.Read(files, corpus.Format(r.Format))
}

func (r Reading) labelledDocuments(files []input.File, report progress.Reporter) corpus.Stream {
	return corpus.ReadLabelled(files, corpus.Format(r.Format), report)
}
