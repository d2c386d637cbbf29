// Package progress is how long calls tell their caller what they are doing. Nothing that passes
// through it holds a user's text.
package progress

import "fmt"

// Update is the state of one stage of work.
type Update struct {
	Stage       string // such as "training"; a new name starts a new stage
	Done, Total int64  // Total is 0 if unknown
	Unit        string // what Done counts
	Tokens      int64  // processed since this call began, if the stage has tokens
	Loss        float64
	// An update with a ScoreName, such as "dev F1", tells of a score on held-out data.
	ScoreName string
	Score     float64
}

// Reporter receives updates and one-line notes. Either function may be nil. They may be called from
// several goroutines, and should return quickly.
type Reporter struct {
	OnUpdate func(Update)
	OnNote   func(string)
}

// Update passes on an update.
func (r Reporter) Update(u Update) {
	if r.OnUpdate != nil {
		r.OnUpdate(u)
	}
}

// Notef passes on a note.
func (r Reporter) Notef(format string, args ...any) {
	if r.OnNote != nil {
		r.OnNote(fmt.Sprintf(format, args...))
	}
}
