package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/medley/medley/data/basket"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/models/rules"
)

// timeItemsets starts from names in memory and ends with the number of itemsets, as the peer does.
func timeItemsets(ctx context.Context, s *timer) error {
	for _, c := range []struct {
		name    string
		percent int
	}{{"mushroom", 10}, {"chess", 60}} {
		baskets, err := s.baskets(c.name)
		if err != nil {
			return err
		}
		found := 0
		count := func() (err error) {
			var t rules.Transactions
			t.Grow(len(baskets), len(baskets)*len(baskets[0]))
			for _, items := range baskets {
				t.Add(items, rules.About{})
			}
			found, err = rules.CountItemsets(ctx, &t, rules.Frequency{MinSupport: float64(c.percent) / 100})
			return err
		}
		if err := count(); err != nil {
			return err
		}
		if err := s.measure(ctx, fmt.Sprintf("itemsets %s %d%%", c.name, c.percent), float64(found), "itemsets/s", count); err != nil {
			return err
		}
	}
	return nil
}

func (s *timer) baskets(name string) (baskets [][]string, err error) {
	if s.Smoke {
		random := rand.New(rand.NewPCG(0, 0))
		for range 200 {
			var items []string
			for _, item := range random.Perm(12)[:10] {
				items = append(items, strconv.Itoa(item))
			}
			baskets = append(baskets, items)
		}
		return baskets, nil
	}
	folder := os.Getenv("MEDLEY_DATA")
	if folder == "" {
		return nil, errors.New("set MEDLEY_DATA to a folder that has fimi/mushroom.dat and fimi/chess.dat")
	}
	for b, err := range basket.Read(input.File{Path: filepath.Join(folder, "fimi", name+".dat")}) {
		if err != nil {
			return nil, err
		}
		baskets = append(baskets, b.Items)
	}
	if baskets == nil {
		return nil, fmt.Errorf("fimi/%s.dat has no transactions", name)
	}
	return baskets, nil
}
