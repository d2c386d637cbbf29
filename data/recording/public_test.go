package recording

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func public(t testing.TB, name string) string {
	if os.Getenv("MEDLEY_DATA") == "" {
		t.Skip("MEDLEY_DATA is not set")
	}
	return filepath.Join(os.Getenv("MEDLEY_DATA"), name)
}

func digitalValues(t *testing.T, r *Recording, channel int) (samples []int) {
	for _, value := range all(t, r, channel) {
		samples = append(samples, int(math.Round(float64(value)/r.Channels[channel].step+r.Channels[channel].zero)))
	}
	return samples
}

func TestMITBIH(t *testing.T) {
	for name, want := range map[string][2]string{
		"100": {"[995 -22131 1011 20052]", "map[+:1 A:33 N:2239 V:1]"},
		"207": {"[981 11594 1043 -9539]", "map[!:472 +:24 A:107 E:105 L:1457 R:86 V:105 [:6 ]:6 |:2 ~:15]"},
		"208": {"[1003 8074 1062 20649]", "map[+:53 F:373 N:1586 Q:2 S:2 V:992 |:8 ~:24]"},
	} {
		r := open(t, public(t, "mitdb/"+name))
		var firstsAndSums []int
		for i := range r.Channels {
			samples, sum := digitalValues(t, r, i), int16(0)
			for _, sample := range samples {
				sum += int16(sample)
			}
			firstsAndSums = append(firstsAndSums, samples[0], int(sum))
		}
		symbols := map[string]int{}
		for _, a := range r.Annotations {
			symbols[a.Symbol]++
		}
		if got := [2]string{fmt.Sprint(firstsAndSums), fmt.Sprint(symbols)}; got != want || r.Warnings != nil || r.Channels[1].Samples != 650000 || r.Channels[1].Rate != 360 {
			t.Errorf("%s: got %v, want %v; %v %v", name, got, want, r.Channels, r.Warnings)
		}
		back := rewrite(t, r, filepath.Join(t.TempDir(), name), r.Read)
		if !bytes.Equal(readFile(t, public(t, "mitdb/"+name+".dat")), readFile(t, strings.TrimSuffix(back.Path, "hea")+"dat")) || back.Warnings != nil {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestMITBIHAgainstRdsampAndRdann(t *testing.T) {
	r := open(t, public(t, "mitdb/100.hea"))
	want := strings.Fields(string(readFile(t, public(t, "mitdb/expected-100-samples.txt"))))
	if fmt.Sprint(digitalValues(t, r, 1)[1:10800]) != fmt.Sprint(want) {
		t.Error("the samples differ")
	}
	lines := slices.Collect(strings.Lines(string(readFile(t, public(t, "mitdb/expected-100-annotations.txt")))))
	if !slices.EqualFunc(r.Annotations, lines, func(a Annotation, line string) bool {
		fields := strings.Fields(line)
		return fields[1] == fmt.Sprint(math.Round(a.Time*360)) && fields[2] == a.Symbol && strings.Join(fields[6:], " ") == a.Text
	}) {
		t.Error("the annotations differ")
	}
	classes := map[string]int{}
	for beat, err := range r.Beats(t.Context(), time.Second/4, time.Second/2) {
		check(t, err)
		classes[fmt.Sprint(beat.Class, len(beat.Window[1]))]++
	}
	if got := fmt.Sprint(classes); got != "map[N270:2239 S270:33 V270:1]" {
		t.Errorf("classes and window lengths: %s", got)
	}
}

func TestPTB(t *testing.T) {
	r := open(t, public(t, "ptbdb/s0010_re.hea"))
	want := strings.Fields(string(readFile(t, public(t, "ptbdb/expected-s0010_re-physical.txt"))))
	for _, r := range []*Recording{r, rewrite(t, r, "", r.Read)} {
		for column, channel := range []int{13, 0, 4, 8, 3} {
			got := make([]float32, 33000)
			check(t, r.Read(channel, 5000, got))
			for i := range got {
				if value, _ := strconv.ParseFloat(want[5*i+column], 32); got[i] != float32(value) || r.Warnings != nil {
					t.Fatalf("signal %d, sample %d: got %v, want %v; warnings: %v", channel, 5000+i, got[i], value, r.Warnings)
				}
			}
		}
	}
}

func TestPublicEDF(t *testing.T) {
	eeg, generated, stages := open(t, public(t, "edf/test_utf8.edf")), open(t, public(t, "edf/test_generator.edf")), open(t, public(t, "edf/test_edfann.edf"))
	for _, pair := range [][2]any{
		{eeg.Start, time.Date(2020, 1, 24, 4, 5, 56, 394531200, time.UTC)},
		{digitalValues(t, eeg, 0)[:3], []int{-24, -29, -39}},
		{all(t, eeg, 0)[0] > 0, true}, // the gain is inverted
		{[]any{len(eeg.Channels), eeg.Channels[0].Rate, eeg.Channels[0].Samples}, []int{1, 128, 128 * 698}},
		{[]any{len(eeg.Annotations), eeg.Annotations[2].Text}, "[5 中文测试八个字]"},
		{[]any{len(generated.Channels), generated.Channels[10].Samples, digitalValues(t, generated, 0)[0]}, []int{11, 200 * 600, 3276}},
		{generated.Annotations, []Annotation{{Text: "Recording starts"}, {Time: 600, Text: "Recording ends"}}},
		{[]int{len(stages.Channels), len(stages.Annotations)}, []int{0, 856}},
	} {
		if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
	for _, r := range []*Recording{eeg, generated, stages} {
		if !bytes.Equal(readFile(t, r.Path), readFile(t, rewrite(t, r, "", r.Read).Path)) {
			t.Errorf("%s has changed", r.Path)
		}
	}
}

func BenchmarkOpenAndWriteBack(b *testing.B) {
	for _, name := range []string{"mitdb/100.hea", "ptbdb/s0010_re.hea", "edf/test_generator.edf"} {
		b.Run(name, func(b *testing.B) {
			out := filepath.Join(b.TempDir(), "out")
			for b.Loop() {
				r := open(b, public(b, name))
				check(b, r.Write(b.Context(), out, r.Read))
			}
		})
	}
}
