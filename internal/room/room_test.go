package room

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
)

const mib = 1 << 20

func TestAClaimIsInTheWayOnceAnotherIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := NewBudget("writes", 4*mib), time.Now()
		large, _ := b.Claim(t.Context())
		small, _ := b.Claim(t.Context())
		if Need(large, 9*mib) != nil || Need(small, mib) != nil || InTheWay(large, began) {
			t.Fatal("two claims do not fit")
		}
		if err := b.Open().Need(t.Context(), 9*mib); !fault.Is(err, fault.Busy) {
			t.Fatalf("a third gives %v", err)
		}
		if !InTheWay(large, began) || InTheWay(small, began) || InTheWay(large, time.Now()) {
			t.Error("the wrong claim is in the way")
		}
	})
}

func TestGrowingRequestsTakeTurnsAndAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget("writes", 40*mib)
		var requests sync.WaitGroup
		var held atomic.Int64
		for range 30 {
			requests.Go(func() {
				ctx, release := b.Claim(t.Context())
				defer release()
				for size := range int64(20) {
					if err := Need(ctx, (size+1)*mib); err != nil {
						t.Error(err)
					}
					if now := held.Add(1); now > 40+20 {
						t.Errorf("%d MiB are held", now)
					}
					time.Sleep(time.Millisecond)
				}
				held.Add(-20)
			})
		}
		requests.Wait()
	})
}

func TestStalledLargeRequestsLeaveRoomForSmallOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget("writes", 40*mib)
		need := func(bytes int64) error {
			ctx, _ := b.Claim(t.Context())
			return Need(ctx, bytes)
		}
		for i, bytes := range []int64{30 * mib, 500 * mib, 3 * mib, mib} {
			if err := need(bytes); fault.Is(err, fault.Busy) != (i == 2) {
				t.Errorf("%d bytes: got %v", bytes, err)
			}
		}
	})
}

func TestARampLetsOthersPassThoseWhoStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := NewRamp(1, time.Second), time.Now()
		enter := func(want time.Duration) (leave func()) {
			leave, err := r.Enter(t.Context())
			if err != nil || time.Since(began) != want {
				t.Fatalf("got %v after %v, want a place after %v", err, time.Since(began), want)
			}
			return leave
		}
		enter(0)()
		slow := enter(0)
		enter(time.Second)
		slow()
		enter(2 * time.Second)()
	})
}
