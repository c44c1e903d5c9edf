package cluster

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
)

func TestThoseInAQueueShareOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, attempts := newQueue(), 0
		request := func(wait time.Duration) error {
			if err := q.enter(t.Context()); err != nil {
				return err
			}
			defer q.leave()
			return q.ask(t.Context(), func() error {
				attempts++
				time.Sleep(wait)
				return fault.New(fault.Unavailable, "away")
			})
		}
		for wait, want := range map[time.Duration]int{time.Minute: 1, time.Millisecond: 20} {
			attempts = 0
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() {
					if err := request(wait); !fault.Is(err, fault.Unavailable) {
						t.Errorf("got %v", err)
					}
				})
			}
			if callers.Wait(); attempts != want {
				t.Errorf("failures after %v took %d attempts, want %d", wait, attempts, want)
			}
		}
	})
}
