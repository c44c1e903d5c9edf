package eventlog

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// findEarlier looks, in the group and before it, for a commit that makes this write a repeat.
func (l *Log) findEarlier(g *group, stream int64, terms Terms, known loadCheck) (Outcome, error) {
	if terms.Key != "" {
		first, err := l.findKey(g, stream, terms.Key)
		if err != nil {
			return Outcome{}, err
		}
		if first != nil {
			return repeatOf(first, terms.Digest)
		}
	}
	if !terms.SkipIfLoaded {
		return Outcome{}, nil
	}
	if known.commit != 0 {
		return Outcome{Commit: known.commit, Skipped: true}, nil
	}
	for _, load := range g.change.Loads {
		if load.Stream == stream && load.Digest == terms.Digest {
			return Outcome{Commit: load.Commit, Skipped: true}, nil
		}
	}
	commits, err := l.Catalog.FindLoads(g.ctx, stream, terms.Digest)
	for _, commit := range commits {
		if commit > known.head && !g.next.Reverted().Contains(commit) {
			return Outcome{Commit: commit, Skipped: true}, err
		}
	}
	return Outcome{}, err
}

func repeatOf(first *catalog.Key, digest string) (Outcome, error) {
	if first.Digest != digest {
		return Outcome{}, fault.New(fault.Conflict, "commit %d has the same idempotency key but another body", first.Commit).
			WithHint("use a new key for new rows")
	}
	return Outcome{Commit: first.Commit, Repeated: first}, nil
}

// FindRepeat is the check of a key that Commit makes, for a write that will not get that far.
// It asks for the body's digest only if the key is known.
func (l *Log) FindRepeat(ctx context.Context, stream int64, key string, digest func() (string, error)) (Outcome, error) {
	first, err := l.Catalog.FindKey(ctx, stream, key)
	if err != nil || first == nil {
		return Outcome{}, err
	}
	defer l.Reveal()
	sent, err := digest()
	if err != nil {
		return Outcome{}, err
	}
	return repeatOf(first, sent)
}

func (l *Log) findKey(g *group, stream int64, key string) (*catalog.Key, error) {
	if i := slices.IndexFunc(g.change.Keys, func(k catalog.Key) bool { return k.Stream == stream && k.Key == key }); i >= 0 {
		return &g.change.Keys[i], nil
	}
	return l.Catalog.FindKey(g.ctx, stream, key)
}

// remember lets later writes find the current commit.
func (g *group) remember(stream int64, terms Terms, duplicates int64) {
	head := g.next.Head
	if terms.Key != "" {
		answer, quotes := terms.Answer(duplicates)
		g.change.Keys = append(g.change.Keys, catalog.Key{
			Stream: stream, Key: terms.Key, Digest: terms.Digest, Commit: head.Commit, Time: head.Time, Answer: answer, Errors: quotes,
		})
	}
	if terms.Load {
		g.change.Loads = append(g.change.Loads, catalog.Load{Stream: stream, Digest: terms.Digest, Commit: head.Commit})
	}
}
