package bench

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestContendersAreInterleaved(t *testing.T) {
	var order string
	note := func(s string) func() error {
		return func() error {
			order += s
			return nil
		}
	}
	if _, err := Compare(0, Contender{Run: note("a")}, Contender{Run: note("b"), Setup: note("s")}); err != nil {
		t.Fatal(err)
	}
	if want := strings.Repeat("asb", 1+rounds); order != want {
		t.Errorf("ran %s; want %s", order, want)
	}
	broken := errors.New("broken")
	if _, err := Compare(0, Contender{Run: func() error { return broken }}); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestTableGivesOurSpeedAgainstEachPeer(t *testing.T) {
	var table Table
	table.Add("a", []Result{{Name: "ours", Median: 2 * time.Millisecond}, {Name: "peer", Median: 5001234}})
	table.Add("b", []Result{{Name: "ours", Median: 1234}})
	var got strings.Builder
	if err := table.Print(&got); err != nil {
		t.Fatal(err)
	}
	const want = `median  ours    peer  our speed
a       2ms     5ms   2.50x
b       1.23µs  -     -
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
