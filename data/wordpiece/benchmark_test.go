package wordpiece

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// benchmarkTokenizer has about as many pieces as BERT. The texts draw on them by Zipf's law.
func benchmarkTokenizer(b *testing.B) (tokenizer *Tokenizer, texts map[string]string) {
	random := rand.New(rand.NewPCG(1, 2))
	var words, ideographs, pieces []string
	for i := range 24_000 {
		letters := make([]byte, 2+random.IntN(9))
		for j := range letters {
			letters[j] = byte('a' + random.IntN(26))
		}
		words = append(words, string(letters))
		if i%8 == 0 {
			ideographs = append(ideographs, string(rune('一'+i/8)))
			pieces = append(pieces, continuationPrefix+string(letters[:1+random.IntN(2)]))
		}
	}
	var latin, chinese strings.Builder
	rank := rand.NewZipf(random, 1.1, 1, uint64(len(words)-1))
	for i := range 2000 {
		latin.WriteString(words[rank.Uint64()] + []string{" ", " ", ", ", "ase "}[i%4])
		chinese.WriteString(ideographs[int(rank.Uint64())%len(ideographs)])
	}
	pieces = append(append(pieces, words...), ideographs...)
	return fromPieces(b, strings.Join(pieces, " "), Lower), map[string]string{"Latin": latin.String(), "Chinese": chinese.String()}
}

func BenchmarkAppend(b *testing.B) {
	tokenizer, texts := benchmarkTokenizer(b)
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			tokens := tokenizer.Append(nil, text)
			for b.Loop() {
				tokens = tokenizer.Append(tokens[:0], text)
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	tokenizer, _ := benchmarkTokenizer(b)
	dir := save(b, tokenizer)
	for _, source := range []string{pipelineFile, vocabularyFile} {
		b.Run(source, func(b *testing.B) {
			for b.Loop() {
				load(b, dir, Auto)
			}
		})
		if err := os.Remove(filepath.Join(dir, source)); err != nil {
			b.Fatal(err)
		}
	}
}
