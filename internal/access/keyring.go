package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// adminName is the caller who has the token that the server was started with.
const adminName = "admin"

type digest = [sha256.Size]byte

// handle is the start of a digest. Finding a token by it tells nothing of the token, whatever time that takes.
type handle [8]byte

// Keyring holds the tokens, as digests. It is safe for concurrent use.
type Keyring struct {
	catalog catalog.Catalog
	// admin is nil if the server is open.
	admin *digest

	// changing is held from reading tokens to replacing it. A published map never changes.
	changing sync.Mutex
	tokens   atomic.Pointer[map[handle]*token]
}

// Open reads the stored tokens. With no admin token, anyone may do everything.
func Open(ctx context.Context, c catalog.Catalog, adminToken string) (*Keyring, error) {
	k := &Keyring{catalog: c}
	if adminToken != "" {
		k.admin = new(sha256.Sum256([]byte(adminToken)))
	}
	k.tokens.Store(&map[handle]*token{})
	return k, k.reload(ctx)
}

// NeedsToken reports whether a caller without one is refused.
func (k *Keyring) NeedsToken() bool { return k.admin != nil }

var (
	errUnknown = fault.New(fault.Unauthorized, "the token is missing or wrong").
			WithHint("pass --token, send the header Authorization: Bearer TOKEN, or give it as the Postgres password")
	errDropped = fault.New(fault.Unauthorized, "the token was dropped").WithHint("ask an administrator for another")
)

// SignIn returns a context that carries the token's holder, and that ends if the token is dropped.
// An open server holds a caller to a token that it knows, so that roles can be tried before it is closed.
func (k *Keyring) SignIn(ctx context.Context, secret string) (_ context.Context, release func(), _ error) {
	if secret == "" && !k.NeedsToken() {
		return AsOwner(ctx), func() {}, nil
	}
	t, isAdmin := k.match(secret)
	if isAdmin {
		return with(ctx, Caller{adminName, Admin}), func() {}, nil
	}
	if t != nil {
		ctx, end := context.WithCancelCause(with(ctx, Caller{t.Name, roleNamed(t.Role)}))
		unwatch := context.AfterFunc(t.valid, func() { end(errDropped) })
		return context.WithValue(ctx, tokenKey{}, t), func() { unwatch(); end(nil) }, nil
	}
	if k.NeedsToken() {
		return nil, nil, errUnknown
	}
	return AsOwner(ctx), func() {}, nil
}

// Knows reports whether a secret signs in as a token, the administrator's included.
func (k *Keyring) Knows(secret string) bool {
	t, isAdmin := k.match(secret)
	return isAdmin || t != nil
}

// match finds the stored token that has a secret, unless that is the administrator's.
func (k *Keyring) match(secret string) (_ *token, isAdmin bool) {
	sum := sha256.Sum256([]byte(secret))
	if k.NeedsToken() && subtle.ConstantTimeCompare(sum[:], k.admin[:]) == 1 {
		return nil, true
	}
	if t := (*k.tokens.Load())[handle(sum[:])]; t != nil && subtle.ConstantTimeCompare(sum[:], t.Digest) == 1 {
		return t, false
	}
	return nil, false
}

type tokenKey struct{}

// Require is the one check of a caller's role. The action names what was asked, for the refusal.
func (k *Keyring) Require(ctx context.Context, role Role, action string) error {
	caller := CallerOf(ctx)
	// The context ends a moment after the drop, which is too late for a connection's next statement.
	if t, _ := ctx.Value(tokenKey{}).(*token); t != nil && t.valid.Err() != nil {
		return errDropped
	}
	switch {
	case caller.Role >= role, caller.Role == 0 && !k.NeedsToken():
		return nil
	case caller.Role == 0:
		return errUnknown
	}
	return fault.New(fault.Forbidden, "%s needs the role %s, and the token %q has the role %s", action, role, caller.Name, caller.Role).
		WithHint("an administrator makes one with CREATE TOKEN name WITH (role = '%s')", role)
}

// Revoked returns an error if a context from SignIn ended because its token was dropped.
func Revoked(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, errDropped) {
		return cause
	}
	return nil
}
