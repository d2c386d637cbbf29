package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data/score"
)

var awkwardLabels = []string{"<b>&\"x\"", `$\alpha_1$ (50%)`, "Ödem µV", "正常"}

func drawings() map[string]func(path string) error {
	random := rand.New(rand.NewPCG(1, 2))
	clean, noisy := make([]float32, 40*30), make([]float32, 40*30)
	for i := range clean {
		clean[i] = float32(math.Sin(float64(i%40)/6) + float64(i)/600)
		noisy[i] = clean[i] + 0.2*float32(random.NormFloat64())
	}
	gapped := slices.Clone(clean)
	for i := range 100 {
		gapped[300+i] = float32(math.NaN())
	}
	scores := score.NewClasses()
	for i := range 200 {
		scores.Add(awkwardLabels[i%4], awkwardLabels[(i+i%7/6)%4])
	}
	return map[string]func(string) error{
		"images": func(path string) error { return Images(path, 40, 30, noisy, clean) },
		"signals": func(path string) error {
			return Signals(path, []Channel{
				{Name: "MLII", Unit: "mV", Rate: 360, Before: noisy, After: clean},
				{Name: "gap", Unit: "µV", Rate: 360, Before: gapped, After: gapped},
				{Name: "missing", Rate: 360, Before: gapped[300:400], After: gapped[300:400]},
			})
		},
		"scree":     func(path string) error { return Scree(path, []float64{0.5, 0.25, 0.15, 0.06, 0.03, 0.01}, 4) },
		"confusion": func(path string) error { return Confusion(path, scores) },
	}
}

func drawn(t *testing.T, name string, draw func(string) error) []byte {
	t.Helper()
	path := filepath.Join(t.ArtifactDir(), name)
	if err := draw(path); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestEveryPictureInEveryFormat(t *testing.T) {
	for name, draw := range drawings() {
		for extension, mark := range map[string]string{".png": "\x89PNG", ".svg": "<svg", ".PDF": "%PDF"} {
			if content := drawn(t, name+extension, draw); !bytes.Contains(content[:200], []byte(mark)) {
				t.Errorf("%s%s does not start with %q", name, extension, mark)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	decoder := xml.NewDecoder(bytes.NewReader(drawn(t, "labels.svg", drawings()["confusion"])))
	var texts []string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	for _, label := range awkwardLabels {
		if !slices.Contains(texts, label) {
			t.Errorf("%q is not among the picture's texts", label)
		}
	}
}

func TestImagesAreUprightAndShareAScale(t *testing.T) {
	content := drawn(t, "upright.png", func(path string) error { return Images(path, 2, 2, []float32{0, 0, 10, 10}, []float32{5, 5, 5, 5}) })
	picture, err := png.Decode(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	size := picture.Bounds().Size()
	for _, want := range []struct{ sixths, quarters, level int }{{1, 1, 0}, {1, 3, 255}, {3, 1, 128}} {
		if red, _, _, _ := picture.At(size.X*want.sixths/6, size.Y*want.quarters/4).RGBA(); int(red>>8) != want.level {
			t.Errorf("%+v: the level is %d", want, red>>8)
		}
	}
}

func TestOtherExtensionsAreRefused(t *testing.T) {
	if err := Check("scree.gif"); err == nil || !strings.Contains(err.Error(), ".png, .svg or .pdf") {
		t.Errorf("got %v", err)
	}
}

func TestLettersThatAFormatLacksAreSpeltOut(t *testing.T) {
	for path, want := range map[string]string{"a.svg": `é Ж 正\n`, "a.png": `é Ж \u6b63\n`, "a.pdf": `é \u0416 \u6b63\n`} {
		if got := caption(path, "é Ж 正\n"); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestAPDFIsRepeatable(t *testing.T) {
	draw := drawings()["confusion"]
	if first := drawn(t, "1.pdf", draw); !bytes.Equal(first, drawn(t, "2.pdf", draw)) || !bytes.Contains(first, []byte("D:1970")) {
		t.Error("the bytes depend on the run")
	}
}
