package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	usualSeeds  = 4
	viewsAtOnce = 5
	// The seeds beyond the usual ones make longer histories.
	usualSteps, extraSteps = 70, 150
)

// trial is one seed's run: it does the same to a database and to a model, and compares them.
type trial struct {
	t      *testing.T
	random *rand.Rand
	db     *database
	model  history
	oracle *oracle
	// clock is the event time, which rises with each row.
	clock time.Time
	// pauses are commits that a slow step followed.
	pauses []int
	spare  spareColumn
	nType  string
	hand   []*shape
	dealt  int
	views  []*trialView
	// compared holds the shapes that gave the oracle's answer.
	compared map[*shape]bool
	journal  []string
}

// FRESHET_TEST_SEEDS asks for more seeds than the usual few. One that fails replays with -run.
func TestViewsEqualTheirQueries(t *testing.T) { runTrials(t, open) }

func runTrials(t *testing.T, open opener) {
	seeds, _ := strconv.Atoi(os.Getenv("FRESHET_TEST_SEEDS"))
	compared, passed := map[*shape]bool{}, 0
	for seed := range max(seeds, usualSeeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			steps := usualSteps
			if seed >= usualSeeds {
				steps = extraSteps
			}
			newTrial(t, open(t, tiny), seed, compared).run(steps, seed%2 == 1)
			passed++
		})
		if seed == usualSeeds-1 && passed == usualSeeds {
			for _, s := range shapes {
				if !compared[s] {
					t.Errorf("the usual seeds never compare %s", s.query)
				}
			}
		}
	}
}

func newTrial(t *testing.T, db *database, seed int, compared map[*shape]bool) *trial {
	r := &trial{
		t: t, random: rand.New(rand.NewPCG(uint64(seed), 1)), db: db, oracle: openOracle(t),
		model: history{expiries: map[string]modelExpiry{}}, clock: firstEventTime, nType: "SMALLINT", hand: deal(seed), compared: compared,
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the steps were:\n%s", strings.Join(r.journal, "\n"))
		}
	})
	for _, stream := range streams {
		r.do("CREATE STREAM " + stream + " (id BIGINT, ts TIMESTAMPTZ, k TEXT, n SMALLINT, x DOUBLE, d DECIMAL(12,2), txt TEXT)")
	}
	r.do("CREATE TABLE t (k TEXT PRIMARY KEY, zone TEXT, rate INTEGER)")
	return r
}

// deal shares a shuffled deck of the shapes among each run of usualSeeds seeds.
func deal(seed int) (hand []*shape) {
	for place, i := range rand.New(rand.NewPCG(uint64(seed/usualSeeds), 2)).Perm(len(shapes)) {
		if place%usualSeeds == seed%usualSeeds {
			hand = append(hand, shapes[i])
		}
	}
	return hand
}

func (r *trial) run(steps int, expires bool) {
	r.write()
	r.upsert()
	for i := range viewsAtOnce {
		r.views = append(r.views, r.createView(fmt.Sprint("v", i), r.draw(), nil))
	}
	for step := range steps {
		if r.dealt < viewsAtOnce+(len(r.hand)-viewsAtOnce+1)*step/steps {
			r.replaceView(r.dealt % viewsAtOnce)
		}
		if expires && step > steps/3 && r.oneIn(20) {
			r.expire()
		}
		r.step()
	}
	r.check(r.model.head(), "", r.allViews()...)
	r.db.expectSound()
}

func (r *trial) step() {
	switch roll, head := r.random.IntN(100), r.model.head(); {
	case roll < 38:
		r.write()
	case roll < 43:
		r.delete()
	case roll < 48:
		r.upsert()
	case roll < 50:
		r.update()
	case roll < 52:
		r.removeKeys()
	case roll < 64:
		r.revert()
	case roll < 67:
		r.purge()
	case roll < 72:
		r.alter()
	case roll < 76:
		r.do("COMPACT")
	case roll < 78:
		r.note("restart")
		r.db.restart()
	case roll < 79:
		r.losePartials()
	case roll < 86:
		past := r.random.IntN(head + 1)
		r.check(past, fmt.Sprintf(" AT (VERSION => %d)", past), pick(r, r.allViews()...))
	case roll < 88:
		past := 1 + r.random.IntN(head)
		r.check(past, fmt.Sprintf(" AT (TIMESTAMP => '%s')", r.commitTimes()[past-1].Format(time.RFC3339Nano)), pick(r, r.allViews()...))
	default:
		r.check(head, "", pick(r, r.allViews()...))
	}
}

func (r *trial) losePartials() {
	// Once rows have expired, partials are no longer derived data.
	if len(r.model.expiries) > 0 {
		return
	}
	r.note("restart without partials")
	r.db.close()
	r.db.losePartials()
	r.db.start()
}

func (r *trial) note(step string) {
	r.journal = append(r.journal, fmt.Sprintf("after %d: %s", r.model.head(), step))
}

func (r *trial) do(sql string) []string {
	r.t.Helper()
	r.note(sql)
	return r.db.rows(sql)
}

func (r *trial) expectRefusal(sql string, causes ...string) {
	r.t.Helper()
	r.note("refused: " + sql)
	_, err := r.db.try(sql)
	for _, cause := range causes {
		if err != nil && strings.Contains(err.Error(), cause) {
			return
		}
	}
	r.t.Fatalf("%s\ngot %v, want a refusal that says one of %q", sql, err, causes)
}

func (r *trial) oneIn(n int) bool { return r.random.IntN(n) == 0 }

func pick[T any](r *trial, choices ...T) T { return choices[r.random.IntN(len(choices))] }
