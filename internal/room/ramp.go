package room

import (
	"context"
	"time"
)

// Ramp spreads out a burst of queries, each of which may run megabytes ahead before its size is known.
// It is safe for concurrent use.
type Ramp struct {
	places chan struct{}
	// stay is how long a place is kept at most, so that slow queries hold up no others for long.
	stay time.Duration
}

// NewRamp has so many places.
func NewRamp(places int, stay time.Duration) *Ramp { return &Ramp{make(chan struct{}, places), stay} }

// Enter waits for a place.
func (r *Ramp) Enter(ctx context.Context) (leave func(), err error) {
	select {
	case r.places <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	timer := time.AfterFunc(r.stay, func() { <-r.places })
	return func() {
		if timer.Stop() {
			<-r.places
		}
	}, nil
}
