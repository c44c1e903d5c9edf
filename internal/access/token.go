package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

const (
	// RecordKind is that of tokens in the catalog.
	RecordKind = "token"
	mostTokens = 10_000
	// secretPrefix lets a scanner of leaked secrets know one of ours.
	secretPrefix = "freshet_"
)

// Token is what is stored of one. Its secret has 130 random bits, so a plain digest cannot be reversed.
type Token struct {
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Digest    []byte    `json:"sha256"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by,omitempty"`
}

type token struct {
	Token
	valid  context.Context
	revoke context.CancelFunc
}

// Refresh takes in what other nodes have created and dropped.
func (k *Keyring) Refresh(ctx context.Context) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	return k.reload(ctx)
}

// reload makes the catalog's tokens the valid ones.
func (k *Keyring) reload(ctx context.Context) error {
	old, next := *k.tokens.Load(), map[handle]*token{}
	for record, err := range catalog.Records(ctx, k.catalog, catalog.RecordsWithPrefix(RecordKind, "")) {
		t := &token{}
		if err != nil {
			return err
		} else if json.Unmarshal(record.Value, &t.Token) != nil || len(t.Digest) != sha256.Size {
			return fault.New(fault.Damaged, "the catalog's record of token %q cannot be read", record.Key)
		}
		if known := old[handle(t.Digest)]; known != nil {
			t = known
		} else {
			t.valid, t.revoke = context.WithCancel(context.Background())
		}
		next[handle(t.Digest)] = t
	}
	k.tokens.Store(&next)
	for key, t := range old {
		if next[key] == nil {
			t.revoke()
		}
	}
	return nil
}

// apply reloads even after a failure, since the change may have been stored.
func (k *Keyring) apply(ctx context.Context, change *catalog.Change) error {
	return errors.Join(k.catalog.Apply(ctx, change), k.reload(context.WithoutCancel(ctx)))
}

// List returns the tokens by name.
func (k *Keyring) List() []Token {
	var tokens []Token
	for t := range maps.Values(*k.tokens.Load()) {
		tokens = append(tokens, t.Token)
	}
	slices.SortFunc(tokens, func(a, b Token) int { return cmp.Compare(schema.NameKey(a.Name), schema.NameKey(b.Name)) })
	return tokens
}

// Has reports whether a token has the name.
func (k *Keyring) Has(name string) bool {
	return slices.ContainsFunc(k.List(), func(t Token) bool { return schema.NameKey(t.Name) == schema.NameKey(name) })
}

// Create returns a new token's secret, which is kept nowhere. It returns none if IF NOT EXISTS found the name taken.
func (k *Keyring) Create(ctx context.Context, s *syntax.CreateToken) (secret string, err error) {
	role, err := roleOf(s)
	if err != nil {
		return "", err
	}
	k.changing.Lock()
	defer k.changing.Unlock()
	switch name := s.Name.Text; {
	case schema.NameKey(name) == adminName, schema.NameKey(name) == "system":
		return "", fault.New(fault.Invalid, "a token cannot be called %q, as its changes would pass for the server's own", name).At(s.Name.Offset)
	case k.Has(name) && s.IfNotExists:
		return "", nil
	case k.Has(name):
		return "", fault.New(fault.Exists, "token %q already exists", name).WithHint("for a new secret, drop it and create it again").At(s.Name.Offset)
	case len(*k.tokens.Load()) >= mostTokens:
		return "", fault.New(fault.TooLarge, "there are %d tokens already", mostTokens).WithHint("SHOW TOKENS lists them")
	}
	secret = secretPrefix + rand.Text()
	sum := sha256.Sum256([]byte(secret))
	value, err := json.Marshal(Token{s.Name.Text, role.String(), sum[:], time.Now().UTC(), CallerOf(ctx).Name})
	if err != nil {
		return "", err
	}
	return secret, k.apply(ctx, &catalog.Change{Records: []catalog.Record{{Kind: RecordKind, Key: schema.NameKey(s.Name.Text), Value: value}}})
}

func roleOf(s *syntax.CreateToken) (role Role, err error) {
	const hint = "write WITH (role = 'read'), 'write' or 'admin'"
	for _, option := range s.Options {
		if option.Name != "role" {
			return 0, fault.New(fault.Invalid, "a token has no option %q", option.Name).WithHint(hint).At(option.Offset)
		}
		if role = roleNamed(strings.ToLower(option.Value)); role == 0 {
			return 0, fault.New(fault.Invalid, "there is no role %.40q", option.Value).WithHint(hint).At(option.Offset)
		}
	}
	if role == 0 {
		return 0, fault.New(fault.Invalid, "a token needs a role").WithHint(hint).At(s.Name.Offset)
	}
	return role, nil
}

// Drop removes a token, and ends all that was signed in with it.
func (k *Keyring) Drop(ctx context.Context, s *syntax.DropToken) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	switch {
	case k.Has(s.Name.Text):
		return k.apply(ctx, &catalog.Change{DropRecords: []catalog.RecordRange{catalog.OneRecord(RecordKind, schema.NameKey(s.Name.Text))}})
	case s.IfExists:
		return nil
	}
	return fault.New(fault.NotFound, "there is no token %q", s.Name.Text).WithHint("SHOW TOKENS lists them").At(s.Name.Offset)
}
