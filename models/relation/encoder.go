package relation

import (
	"fmt"
	"math/bits"

	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/nn"
)

// What a token is to an entity. Each type of entity has a mark for each of these, as first and as second.
const (
	opening = iota // [ES]
	closing        // [EE]
	inside
	roles
)

// encoderNetwork reads [CLS] ... [ES] first [EE] ... [ES] second [EE] ... [SEP]. It stands for the pair by
// its outputs at [CLS] and each [ES], and their mean over each entity.
type encoderNetwork struct {
	*bert.Encoder
	tokenizer      *wordpiece.Tokenizer
	markers, types bool
	// A marker is a rare sign of the vocabulary plus its mark, so that it starts out as something that the
	// encoder has met.
	signs [2]int32
	// The bits of the pooled pieces, for each entity. Bit 0 is [CLS], and one that is switched off is 0.
	openings, insides [2]int32
	pieces            int
}

func (m *Model) addEncoder(base *bert.Checkpoint) error {
	s := m.manifest.Settings
	if s.Window > base.Config.Positions {
		return fmt.Errorf("the window is %d tokens, and the encoder takes at most %d", s.Window, base.Config.Positions)
	}
	e := &encoderNetwork{Encoder: bert.NewEncoder(&m.trained, base.Config), tokenizer: base.Tokenizer, markers: s.has(Markers), types: s.has(Types)}
	e.AddMarks(&m.trained, 1+len(m.schema.kinds)*2*roles)
	next := int32(2)
	for i, sign := range []string{"$", "#"} {
		e.signs[i] = e.tokenizer.Append(nil, sign)[0].ID
		if e.markers {
			e.openings[i], next = next, next<<1
		}
		if s.has(Pooling) {
			e.insides[i], next = next, next<<1
		}
	}
	e.pieces = bits.TrailingZeros32(uint32(next))
	m.setNetwork(e, e.pieces*e.Width)
	return nil
}

func (m *Model) openEncoder(dir string, casing wordpiece.Casing) error {
	checkpoint, err := bert.Open(dir, casing)
	if err != nil {
		return err
	}
	defer checkpoint.Close() //nolint:errcheck // it was only read
	if err := m.addEncoder(checkpoint); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return checkpoint.Load(&m.trained, m.device, 0, nil)
}

func (e *encoderNetwork) save(dir string, parameters []*engine.Parameter) error {
	return bert.Save(dir, "", e.Config, e.tokenizer, parameters)
}

func (e *encoderNetwork) encode(p *passage) { p.tokens = e.tokenizer.Append(nil, p.Text) }

func (e *encoderNetwork) extra() int {
	if e.markers {
		return 6
	}
	return 2
}

func (e *encoderNetwork) forward(g *engine.Graph, bucket engine.Bucket, _ engine.Mode, rowsOf kernels.Tensor) (engine.Tensor, fill) {
	in := bert.NewInput(g, bucket)
	in.Marks = in.PerToken(g, kernels.I32)
	members := in.PerToken(g, kernels.I32)
	pooled := nn.PoolPieces(g, e.Forward(g, in), members, in.Sequences(), e.pieces, kernels.Mean, rowsOf)
	return pooled, func(run *engine.Run, batch []*pair, _ shared) {
		marks, members := run.Ints(in.Marks), run.Ints(members)
		in.Write(run, len(batch), func(i, row int, ids []int32) int { return e.lay(batch[i], ids, marks[row:], members[row:]) })
	}
}

// markerOrder is for markers that fall at one place: an inner entity closes first, and one closes before
// the next opens.
var markerOrder = [...]struct{ position, role int }{{1, closing}, {0, opening}, {0, closing}, {1, opening}, {1, closing}}

// lay writes a pair's tokens, and returns their number.
func (e *encoderNetwork) lay(p *pair, ids, marks, members []int32) (length int) {
	put := func(id, mark, member int32) {
		ids[length], marks[length], members[length] = id, mark, member
		length++
	}
	mentions, special := p.mentions(), e.tokenizer.Special()
	var passed [2]int // of each entity's markers
	markersBefore := func(token int32) {
		for _, next := range markerOrder {
			i, edges := next.position, p.window.entities[next.position]
			if passed[i] == next.role && token >= [...]int32{opening: edges.from, closing: edges.to}[next.role] {
				put(e.signs[i], e.mark(mentions[i], i, next.role), [...]int32{opening: e.openings[i], closing: 0}[next.role])
				passed[i]++
			}
		}
	}
	put(special.CLS, 0, 1)
	for at := range p.window.all() {
		if e.markers {
			markersBefore(at)
		}
		var mark, member int32
		for i, m := range mentions {
			if m.covers(p.tokens[at]) {
				if member |= e.insides[i]; e.types {
					mark = e.mark(m, i, inside)
				}
			}
		}
		put(p.tokens[at].ID, mark, member)
	}
	if e.markers {
		markersBefore(unlimited)
	}
	put(special.SEP, 0, 0)
	return length
}

func (e *encoderNetwork) mark(m *mention, position, role int) int32 {
	kind := 0
	if e.types {
		kind = m.kind
	}
	return int32(1 + (2*kind+position)*roles + role)
}
