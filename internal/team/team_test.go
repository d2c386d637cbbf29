package team

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func meet(t *testing.T, size int, path string) []*Team {
	t.Helper()
	teams := make([]*Team, size)
	each(t, size, func(rank int) (err error) {
		teams[rank], err = Meet(t.Context(), rank, size, "127.0.0.1", path)
		return err
	})
	t.Cleanup(func() {
		for _, team := range teams {
			team.Close()
		}
	})
	return teams
}

func each(t *testing.T, size int, work func(rank int) error) {
	t.Helper()
	var group errgroup.Group
	for rank := range size {
		group.Go(func() error { return work(size - 1 - rank) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestEveryRankGetsEveryMessageEvenIfOthersLeaveAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "meeting")
	if err := os.WriteFile(path, []byte("left over"), 0o600); err != nil {
		t.Fatal(err)
	}
	teams := meet(t, 4, path)
	each(t, 4, func(rank int) error {
		defer teams[rank].Close()
		for round := range 50 {
			got, err := teams[rank].Gather(fmt.Sprint(round+rank, "\xff"))
			want := []string{fmt.Sprint(round, "\xff"), fmt.Sprint(round+1, "\xff"), fmt.Sprint(round+2, "\xff"), fmt.Sprint(round+3, "\xff")}
			if err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("rank %d got %q: %w", rank, got, err)
			}
		}
		return nil
	})
}

func TestALostRankIsNoticedByAll(t *testing.T) {
	for lost := range 3 {
		teams := meet(t, 3, filepath.Join(t.TempDir(), "meeting"))
		teams[lost].Close()
		for rank, team := range teams {
			<-team.Lost()
			if _, err := team.Gather(""); !errors.Is(err, ErrLost) {
				t.Errorf("without rank %d, rank %d got %v", lost, rank, err)
			}
		}
	}
}

func TestOnlyThePasswordLetsARankIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "meeting")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := Meet(ctx, 0, 2, "127.0.0.1", path)
		ended <- err
	}()
	var address, password string
	for ; password == ""; time.Sleep(time.Millisecond) {
		invitation, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(invitation), &address, &password)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the password: %v", err)
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close() //nolint:errcheck // the other end has closed it
	_, _ = conn.Write(greeting("0"+password[1:], 1, 2))
	if answer, _ := io.ReadAll(conn); len(answer) > 0 {
		t.Error("a wrong password was accepted")
	}
	if cancel(); !errors.Is(<-ended, context.Canceled) {
		t.Error("the meeting did not go on waiting")
	}
}
