// Package termweight weighs a term by how well it tells classes apart.
package termweight

// Factor is the class-aware term-frequency factor of a term in one class,
//
//	tf(term, class) / sum over all classes c of tf(term, c),
//
// where counts[c] is how often the term occurs in class c. It is 1 for a term that occurs in that
// class alone, and 0 for one that occurs nowhere. Divide each count by its class's size first if a
// large class should not win by its size.
func Factor[T int | float64](counts []T, class int) float64 {
	var total T
	for _, count := range counts {
		total += count
	}
	if total == 0 {
		return 0
	}
	return float64(counts[class]) / float64(total)
}

// Peak is a term's [Factor] in the class that suits it best: from 1 / len(counts) for a term that
// is spread evenly, up to 1.
func Peak[T int | float64](counts []T) float64 {
	if len(counts) == 0 {
		return 0
	}
	best := 0
	for class, count := range counts {
		if count > counts[best] {
			best = class
		}
	}
	return Factor(counts, best)
}
