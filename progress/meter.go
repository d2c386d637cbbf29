package progress

import "sync"

// Meter reports a stage whose work is counted on several goroutines.
type Meter struct {
	report Reporter
	mutex  sync.Mutex
	update Update
}

// NewMeter reports that a stage has begun.
func NewMeter(report Reporter, stage Update) *Meter {
	m := &Meter{report: report, update: stage}
	m.Advance(0, 0)
	return m
}

// Advance adds finished units, and tokens that have run. Those may come long before their units do.
func (m *Meter) Advance(done, tokens int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.update.Done, m.update.Tokens = m.update.Done+int64(done), m.update.Tokens+int64(tokens)
	m.report.Update(m.update)
}
