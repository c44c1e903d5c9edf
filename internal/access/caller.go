// Package access knows who is calling, and what that lets them do.
package access

import (
	"context"
	"slices"
)

// Role is what a caller may do. Each role includes those before it.
type Role uint8

// The roles. The zero Role may do nothing.
const (
	Read Role = iota + 1
	Write
	Admin
)

var roleNames = []string{"none", "read", "write", "admin"}

func (r Role) String() string { return roleNames[r] }

func roleNamed(name string) Role { return Role(max(slices.Index(roleNames, name), 0)) }

// Caller is who a request comes from. Its Name is its token's, and is empty if it needed none.
type Caller struct {
	Name string
	Role Role
}

type callerKey struct{}

func with(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// AsOwner marks work that the process does for itself, which needs no token.
func AsOwner(ctx context.Context) context.Context { return with(ctx, Caller{Role: Admin}) }

// CallerOf returns who signed in, or the zero Caller.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
