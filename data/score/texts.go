package score

import (
	"math"
	"regexp"
	"strings"
)

// orders is the length of the longest n-gram that BLEU counts.
const orders = 4

var (
	listNumber = regexp.MustCompile(`(^|\s)\d{1,2}\.(\s|$)`)
	scoredWord = regexp.MustCompile(`\p{Han}|[^\P{L}\p{Han}]+|\p{N}+|[.。]`)
)

// Words returns the tokens that texts are scored on: lower-case words, numbers, Chinese characters
// and full stops, without the numbers of a list's items.
func Words(text string) []string {
	return scoredWord.FindAllString(listNumber.ReplaceAllString(strings.ToLower(text), " "), -1)
}

// gram is a run of words. Those past its order are empty.
type gram [orders]string

// grams counts the runs of one order.
func grams(words []string, order int) map[gram]int {
	counts := map[gram]int{}
	for i := 0; i+order <= len(words); i++ {
		var run gram
		copy(run[:order], words[i:])
		counts[run]++
	}
	return counts
}

// Texts scores generated texts, each against one reference.
type Texts struct {
	BLEU4   float64 `json:"bleu4"`   // over the corpus, without smoothing
	RougeL  float64 `json:"rouge_l"` // the mean F1 of the longest common subsequence
	Records int     `json:"records"`

	matched, offered [orders]int
	wanted           int
}

// Add scores one text.
func (s *Texts) Add(reference, text string) {
	want, got := Words(reference), Words(text)
	logarithm := 0.0
	for n := range orders {
		available := grams(want, n+1)
		for run, count := range grams(got, n+1) {
			s.matched[n], s.offered[n] = s.matched[n]+min(count, available[run]), s.offered[n]+count
		}
		logarithm += math.Log(float64(s.matched[n])/float64(max(s.offered[n], 1))) / orders
	}
	s.Records, s.wanted = s.Records+1, s.wanted+len(want)
	s.BLEU4 = math.Exp(logarithm + min(0, 1-float64(s.wanted)/float64(max(s.offered[0], 1))))
	s.RougeL += (2*float64(commonLength(want, got))/float64(max(len(want)+len(got), 1)) - s.RougeL) / float64(s.Records)
}

func commonLength(a, b []string) int {
	row := make([]int, len(b)+1)
	for _, word := range a {
		diagonal := 0
		for j := range b {
			next := max(row[j], row[j+1])
			if word == b[j] {
				next = diagonal + 1
			}
			diagonal, row[j+1] = row[j+1], next
		}
	}
	return row[len(b)]
}
