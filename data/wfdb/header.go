// Package wfdb reads and writes PhysioNet's WFDB records: a header, signal files and MIT
// annotations. It deals in digital samples; package recording gives physical ones.
package wfdb

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/internal/digital"
)

// Header describes a record.
type Header struct {
	Rate    float64 // frames a second
	Frames  int
	Start   time.Time // zero if unknown, and in year 1 if only the time of day is known
	Signals []Signal

	fields   []string // of the record line
	comments []string
}

// Signal describes one channel. A physical value is (digital - Baseline) / Gain.
type Signal struct {
	Name, Unit string
	Gain       float64
	Baseline   int
	Bits       int // of the converter
	PerFrame   int // samples in a frame
	Initial    int
	Checksum   int16

	file         string
	format       format
	skew, offset int
	fields       []string // of the signal line, up to the block size
	hasChecksum  bool
}

// The places of fields on a signal line.
const (
	fileField = iota
	formatField
	gainField
	bitsField
	zeroField
	initialField
	checksumField
	blockField
	signalFields
)

const (
	defaultRate = 250
	defaultGain = 200
	maxSignals  = 4096
	maxFrames   = 1 << 36
)

var (
	formatPattern = regexp.MustCompile(`^(\d+)(?:x(\d+))?(?::(\d+))?(?:\+(\d+))?$`)
	gainPattern   = regexp.MustCompile(`^([^(/]+)(?:\((-?\d+)\))?(?:/(.*))?$`)
	headerPattern = regexp.MustCompile(`^(?:\s*#[^\r\n]*[\r\n])*\s*[\w-]+(?:/\d+)?[ \t]+\d+\b[^\r\n]*[\r\n](?:\s*#[^\r\n]*[\r\n])*\s*\S+\.(?:dat|mat)[ \t]+\d`)
)

// IsHeader tells a header by its name or by its first bytes.
func IsHeader(path string, head []byte) bool {
	return strings.EqualFold(filepath.Ext(strings.TrimSuffix(path, ".gz")), ".hea") || headerPattern.Match(head)
}

func readHeader(path string) (Header, error) {
	r, err := input.File{Path: path}.OpenText()
	if err != nil {
		return Header{}, err
	}
	defer r.Close() //nolint:errcheck // only read
	return parseHeader(r.Reader, path)
}

func parseHeader(r *bufio.Reader, name string) (h Header, err error) {
	count := 0
	for line, err := range input.Lines(r, name) {
		if err != nil {
			return h, err
		}
		switch text := strings.TrimSpace(line.Text); {
		case text == "":
		case text[0] == '#':
			h.comments = append(h.comments, text)
		case h.fields == nil:
			count, err = h.parseRecordLine(strings.Fields(text))
		case len(h.Signals) == count:
			err = fmt.Errorf("more signal lines than the %d that the record line calls for", count)
		default:
			err = h.parseSignalLine(strings.Fields(text))
		}
		if err != nil {
			return h, line.Errorf("%v", err)
		}
	}
	switch at := (data.Position{File: name}); {
	case h.fields == nil:
		return h, at.Errorf("the WFDB header is empty")
	case len(h.Signals) < count:
		return h, at.Errorf("truncated: the record line calls for %d signals, and %d are described", count, len(h.Signals))
	}
	return h, nil
}

// numbers parses fields, and keeps the first fault.
type numbers struct{ err error }

func (n *numbers) whole(what, text string, absent, low, high int) int {
	if text == "" {
		return absent
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < low || value > high {
		n.err = cmp.Or(n.err, fmt.Errorf("the %s is not a whole number from %d to %d", what, low, high))
	}
	return value
}

func (n *numbers) sample(what, text string, absent int) int {
	return n.whole(what, text, absent, math.MinInt32, math.MaxInt32)
}

// real returns absent for a zero too, as the format has it.
func (n *numbers) real(what, text string, absent float64) float64 {
	value, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if size := math.Abs(value); err != nil || !(size == 0 || size > 1e-20 && size < 1e20) {
		n.err = cmp.Or(n.err, fmt.Errorf("the %s is not a usable number", what))
	}
	return cmp.Or(value, absent)
}

func field(fields []string, i int) string {
	if i < len(fields) {
		return fields[i]
	}
	return ""
}

func (h *Header) parseRecordLine(fields []string) (signals int, err error) {
	if strings.Contains(fields[0], "/") {
		return 0, errors.New("multi-segment records are not supported; name the segments' own headers")
	}
	if len(fields) < 2 {
		return 0, errors.New("not a WFDB record line: it needs a name and a number of signals")
	}
	var n numbers
	h.fields = fields
	signals = n.whole("number of signals", fields[1], 0, 0, maxSignals)
	rate, _, _ := strings.Cut(field(fields, 2), "/")
	if h.Rate = n.real("sampling rate", rate, defaultRate); h.Rate < 0 {
		return 0, errors.New("the sampling rate is negative")
	}
	h.Frames = n.whole("number of samples", field(fields, 3), 0, 0, maxFrames)
	if clock := field(fields, 4); clock != "" {
		clock = strings.Repeat("0:", max(0, 2-strings.Count(clock, ":"))) + clock
		date := cmp.Or(strings.TrimPrefix(field(fields, 5), "0/0/0"), "1/1/0001")
		h.Start, _ = time.Parse("15:4:5 2/1/2006", clock+" "+date) // an odd one is unknown, and is written back as it was
	}
	return signals, n.err
}

func (h *Header) parseSignalLine(fields []string) error {
	layout := formatPattern.FindStringSubmatch(field(fields, formatField))
	gain := gainPattern.FindStringSubmatch(cmp.Or(field(fields, gainField), "0"))
	if layout == nil || gain == nil {
		return errors.New("not a WFDB signal line: it needs a file name, a format and perhaps a gain")
	}
	var n numbers
	number := n.whole("format", layout[1], 0, 0, 999)
	format, known := formats[number]
	if !known {
		return cmp.Or(n.err, fmt.Errorf("signal format %d is not supported; formats 8, 16, 24, 32, 61, 80, 160 and 212 are", number))
	}
	if !filepath.IsLocal(fields[fileField]) {
		return errors.New("the signal file is outside the header's folder")
	}
	zero := n.sample("converter's zero", field(fields, zeroField), 0)
	s := Signal{
		Name:     strings.Join(fields[min(signalFields, len(fields)):], " "),
		Unit:     cmp.Or(gain[3], "mV"),
		Gain:     n.real("gain", gain[1], defaultGain),
		Baseline: n.sample("baseline", gain[2], zero),
		Bits:     cmp.Or(n.whole("resolution", field(fields, bitsField), 0, 0, 32), format.bits),
		PerFrame: max(1, n.whole("number of samples in a frame", layout[2], 1, 0, digital.MaxFrameSamples/maxSignals)),
		Initial:  n.sample("initial value", field(fields, initialField), zero),
		Checksum: int16(n.sample("checksum", field(fields, checksumField), 0)),

		file:        fields[fileField],
		format:      format,
		skew:        n.whole("skew", layout[3], 0, 0, maxFrames),
		offset:      n.whole("byte offset", layout[4], 0, 0, maxFrames),
		hasChecksum: len(fields) > checksumField,
	}
	for i := range signalFields {
		s.fields = append(s.fields, cmp.Or(field(fields, i), "0"))
	}
	h.Signals = append(h.Signals, s)
	return n.err
}
