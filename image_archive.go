package medley

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/npy"
	"github.com/medley/medley/data/picture"
)

// The words in the names of an archive's arrays, as in MedMNIST's train_images or Keras's x_train.
var (
	imageWords      = []string{"images", "image", "imgs", "x", "data"}
	labelWords      = []string{"labels", "label", "y", "targets", "target"}
	labelNameArrays = []string{"label_names", "class_names", "classes"}
)

// arraysOf returns, by split, the arrays that are named by one of the words, alone or with a split.
func arraysOf(archive *npy.Archive, words []string) map[string]string {
	found := map[string]string{}
	for _, name := range slices.Backward(archive.Names()) {
		first, second, _ := strings.Cut(strings.ToLower(name), "_")
		switch {
		case slices.Contains(words, first) && (second == "" || splitOf(second) != ""):
			found[splitOf(second)] = name
		case slices.Contains(words, second) && splitOf(first) != "":
			found[splitOf(first)] = name
		}
	}
	return found
}

func (r *imageReader) readArchive(file input.File) (err error) {
	archive, err := npy.OpenArchive(file)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, archive.Close()) }()
	images, labels, splits := arraysOf(archive, imageWords), arraysOf(archive, labelWords), map[string]bool{}
	if names := archive.Names(); len(names) == 1 {
		images[""] = names[0]
	} else if len(images) == 0 {
		return fmt.Errorf("no array is named images, x, or the like of train_images; there are %s", strings.Join(names, ", "))
	}
	for split := range images {
		splits[split] = true
	}
	for _, name := range archive.Names() {
		for split := range splits {
			if images[split] != name || !r.wants(split, splits) {
				continue
			}
			if err := r.readSplit(archive, file, name, labels[split]); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

func (r *imageReader) readSplit(archive *npy.Archive, file input.File, images, labels string) (err error) {
	array, err := archive.Open(images)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, array.Close()) }()
	next := func() ([]string, error) { return r.labelsOf(file), nil }
	if r.labelled() && labels == "" && len(archive.Names()) > 1 && r.table == nil {
		return fmt.Errorf("no array has the labels of %s; there are %s", images, strings.Join(archive.Names(), ", "))
	} else if stack, err := picture.NewStack(array); r.labelled() && labels != "" && err == nil {
		all, err := readArchiveLabels(archive, labels, stack.Count)
		if err != nil {
			return err
		}
		next = func() (first []string, _ error) {
			first, all = all[0], all[1:]
			return first, nil
		}
	}
	return r.sendArray(array, fmt.Sprintf("%s[%s]", file.Name(), images), next)
}

func readStrings(archive *npy.Archive, name string) (values []string, header npy.Header, err error) {
	array, err := archive.Open(name)
	if err != nil {
		return nil, header, err
	}
	for err == nil {
		var value string
		if value, err = array.ReadString(); err == nil {
			values = append(values, strings.TrimSpace(value))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return values, array.Header, cmp.Or(err, array.Close())
}

// readArchiveLabels takes one column for classes, and several for a one or a zero for each label.
func readArchiveLabels(archive *npy.Archive, name string, count int) (labels [][]string, err error) {
	cells, header, err := readStrings(archive, name)
	if err != nil {
		return nil, err
	}
	if header.Rows() != count || len(header.Shape) > 2 || header.RowLen() == 0 {
		return nil, fmt.Errorf("%s has the shape %v, and needs a label or a row of them for each of %d images", name, header.Shape, count)
	}
	var names []string
	for _, listing := range labelNameArrays {
		if slices.Contains(archive.Names(), listing) && names == nil {
			if names, _, err = readStrings(archive, listing); err != nil {
				return nil, err
			}
		}
	}
	named := func(label string) string {
		if number, err := strconv.Atoi(label); err == nil && number >= 0 && number < len(names) {
			return names[number]
		}
		return label
	}
	for row := range slices.Chunk(cells, header.RowLen()) {
		var own []string
		for column, cell := range row {
			switch has, ok := flagOf(cell); {
			case len(row) == 1 && cell != "" && !strings.EqualFold(cell, "nan"):
				own = append(own, named(cell))
			case len(row) == 1 || !ok:
				return nil, fmt.Errorf("row %d of %s needs one label, or only zeros and ones", len(labels)+1, name)
			case has:
				own = append(own, named(strconv.Itoa(column)))
			}
		}
		labels = append(labels, distinct(own))
	}
	return labels, nil
}
