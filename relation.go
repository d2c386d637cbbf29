package medley

// RelationOptions are the choices of the task "relation".
type RelationOptions struct{}

// PairOptions say which pairs of entities a relation model looks at.
type PairOptions struct{}

var relationTask task
