package resolve

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// The screen's bounds, which make the work on one name independent of how many there are.
const (
	postingBudget = 5000 // entries of the index that a name looks through, its rarest grams' first
	shortlist     = 30   // names that it is then compared with
)

// gram is three characters.
type gram uint64

// gramsOf returns the trigrams of each word between spaces, and each pair of Chinese characters.
func gramsOf(words []string) (grams []gram) {
	add := func(piece string) {
		const runeBits = 21
		letters := []rune(" " + piece + " ")
		for i := range len(letters) - 2 {
			grams = append(grams, gram(letters[i])<<(2*runeBits)|gram(letters[i+1])<<runeBits|gram(letters[i+2]))
		}
	}
	for i, word := range words {
		if add(word); i > 0 && isHan(word) {
			add(words[i-1] + word)
		}
	}
	slices.Sort(grams)
	return slices.Compact(grams)
}

// index finds the names that are near a given one.
type index struct {
	names      []name
	size       int                // of the collection that rarity is judged in
	postings   map[gram][]int32   // the names that have a gram
	whole      map[string][]int32 // the names with a key, or with the same words in order
	lengths    []float64          // of the names' vectors of gram weights
	wordCounts map[string]int
}

// leastSize keeps a small collection from making a word look common by the very pair that shares it.
const leastSize = 500

func newIndex(names []name) *index {
	x := &index{names, max(len(names)+1, leastSize), map[gram][]int32{}, map[string][]int32{}, make([]float64, len(names)), map[string]int{}}
	for i, n := range names {
		for _, g := range n.grams {
			x.postings[g] = append(x.postings[g], int32(i))
		}
		for _, key := range slices.Compact([]string{n.key, n.ordered}) {
			if key != "" {
				x.whole[key] = append(x.whole[key], int32(i))
			}
		}
		for _, word := range slices.Compact(slices.Sorted(slices.Values(n.words))) {
			x.wordCounts[word]++
		}
	}
	for i := range names {
		x.lengths[i] = x.length(&names[i])
	}
	return x
}

// weight is the square of a gram's inverse frequency.
func (x *index) weight(g gram) float64 {
	rarity := 1 + math.Log(float64(x.size)/float64(len(x.postings[g])+1))
	return rarity * rarity
}

func (x *index) length(n *name) (sum float64) {
	for _, g := range n.grams {
		sum += x.weight(g)
	}
	return math.Sqrt(sum)
}

// neighbour is a name of the index, with the cosine of its grams and those of the name that found it.
type neighbour struct {
	index  int32
	cosine float64
}

// eachNear calls use, from several goroutines, with the neighbours of each of the names.
func (x *index) eachNear(ctx context.Context, names []name, threads int, use func(i int, near []neighbour)) error {
	var group errgroup.Group
	threads = cmp.Or(threads, runtime.GOMAXPROCS(0))
	for first := range min(threads, len(names)) {
		group.Go(func() error {
			shared := make([]float64, len(x.names))
			for i := first; i < len(names) && ctx.Err() == nil; i += threads {
				use(i, x.near(&names[i], shared))
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// near returns the other spellings of a name, and the names that share the most of its rare grams.
// It takes zeros in shared, and leaves them.
func (x *index) near(n *name, shared []float64) (found []neighbour) {
	grams, budget := slices.Clone(n.grams), postingBudget
	slices.SortStableFunc(grams, func(a, b gram) int { return cmp.Compare(len(x.postings[a]), len(x.postings[b])) })
	var met, best []int32
	for _, g := range grams {
		others, weight := x.postings[g], x.weight(g)
		if budget -= len(others); budget < 0 {
			break
		}
		for _, other := range others {
			if shared[other] == 0 {
				met = append(met, other)
			}
			shared[other] += weight / x.lengths[other]
		}
	}
	for _, other := range met {
		if len(best) < shortlist || shared[other] > shared[best[shortlist-1]] {
			at, _ := slices.BinarySearchFunc(best, other, func(a, b int32) int { return cmp.Or(cmp.Compare(shared[b], shared[a]), -1) })
			best = slices.Insert(best, at, other)[:min(len(best)+1, shortlist)]
		}
	}
	for _, other := range met {
		shared[other] = 0
	}
	best = slices.Concat(best, x.whole[n.key], x.whole[n.ordered])
	slices.Sort(best)
	length := x.length(n)
	for _, other := range slices.Compact(best) {
		found = append(found, neighbour{other, x.overlap(n.grams, x.names[other].grams) / max(length*x.lengths[other], 1)})
	}
	return found
}

// overlap returns the weight of the grams that two sorted lists share.
func (x *index) overlap(a, b []gram) (sum float64) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			sum, a, b = sum+x.weight(a[0]), a[1:], b[1:]
		}
	}
	return sum
}
