package table

import "fmt"

// Kind says what a row's values are. The empty Kind leaves that to the schema.
type Kind string

// The kinds of row.
const (
	Series   Kind = "series" // channels of samples in time
	Features Kind = "table"  // in no order, each in its own unit
)

// Validate reports a kind that does not exist.
func (k Kind) Validate() error {
	if k != "" && k != Series && k != Features {
		return fmt.Errorf("unknown kind %q: use %s or %s", k, Series, Features)
	}
	return nil
}

// Kind tells the kind of the rows from their columns.
func (s Schema) Kind() Kind {
	if s.InTime() {
		return Series
	}
	return Features
}
