package recommend

import (
	"math"
	"sync"
)

// neighbourhood finds the stays that share the most with a patient's, a rare feature counting for more.
// Weights are whole numbers, so that counting finds the nearest, and ties need no breaking.
type neighbourhood struct {
	history   *history
	stays     []*stay
	holders   [][]int32 // by feature
	weights   []int32
	ofPatient map[string][]int32
	size      int
	scratch   sync.Pool
}

// newNeighbourhood indexes the stays that have a drug and are kept.
func newNeighbourhood(h *history, size int, keep func(*stay) bool) *neighbourhood {
	n := &neighbourhood{history: h, holders: make([][]int32, len(h.numbers)), ofPatient: map[string][]int32{}, size: size}
	for i := range h.stays {
		if st := &h.stays[i]; len(st.drugs) > 0 && keep(st) {
			index := int32(len(n.stays))
			for _, feature := range st.features {
				n.holders[feature] = append(n.holders[feature], index)
			}
			n.stays, n.ofPatient[st.patient] = append(n.stays, st), append(n.ofPatient[st.patient], index)
		}
	}
	if n.size == 0 {
		n.size = int(math.Ceil(2 * math.Sqrt(float64(len(n.stays))))) // 500 of 62,500
	}
	const resolution = 8
	for _, holders := range n.holders {
		n.weights = append(n.weights, int32(math.Round(resolution*math.Log(float64(len(n.stays)+1)/float64(len(holders)+1)))))
	}
	n.scratch.New = func() any { scores := make([]int32, len(n.stays)); return &scores }
	return n
}

// tally counts the drugs of some stays.
type tally struct {
	given   []int // by the history's drug
	stays   int
	similar bool // else they are all the stays
}

// nearest counts other patients' nearest stays, with all that tie for the last place. Stays that
// share nothing count only if none shares anything.
func (n *neighbourhood) nearest(features []int32, patient string) tally {
	pooled := n.scratch.Get().(*[]int32)
	defer n.scratch.Put(pooled)
	scores, highest := *pooled, int32(0)
	clear(scores)
	t := tally{given: make([]int, len(n.history.drugs))}
	for _, feature := range features {
		t.similar = t.similar || len(n.holders[feature]) > 0
		if weight := n.weights[feature]; weight > 0 {
			for _, holder := range n.holders[feature] {
				scores[holder] += weight
			}
			highest += weight
		}
	}
	counts := make([]int, highest+1)
	for _, score := range scores {
		counts[score]++
	}
	for _, own := range n.ofPatient[patient] {
		counts[scores[own]]--
		scores[own] = -1
	}
	least, taken := int32(0), 0
	for score := highest; score > 0 && taken < n.size; score-- {
		if taken += counts[score]; taken > 0 {
			least = score
		}
	}
	for i, score := range scores {
		if score >= least {
			t.stays++
			for _, drug := range n.stays[i].drugs {
				t.given[drug]++
			}
		}
	}
	return t
}
