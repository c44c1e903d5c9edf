package source

import (
	"context"

	"github.com/freshetdb/freshet/internal/room"
)

// A delivery takes about four times what has gone through it, up to steadyBytes.
const expansion, steadyBytes = 4, 20 << 20

// Room is the memory for one delivery. Sources that are busy at the same time take turns in it, and so fall behind but lose nothing.
type Room struct {
	claim *room.Claim
	// running is the source's run. One that is stopping waits no more, so that it can store what it has received.
	running context.Context
}

// NewRoom starts with nothing. The delivery that is begun in it gives it back.
func (in *Intake) NewRoom() Room { return Room{in.driver.Memory.Open(), in.running} }

// Expect waits until some text can be held whole, and decoded.
func (r Room) Expect(textBytes int64) { r.await(2*textBytes + min(expansion*textBytes, steadyBytes)) }

func (r Room) await(bytes int64) { _ = r.claim.Await(r.running, bytes) }

// Release gives it back, as Delivery.Discard does.
func (r Room) Release() { r.claim.Release() }
