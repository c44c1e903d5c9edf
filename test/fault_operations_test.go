//go:build full

package test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/engine"
)

var errInjected = errors.New("an injected fault")

// saboteur fails one operation of the catalog or the store.
type saboteur struct {
	// late says that the operation takes effect before it fails. Only those that change something are counted then.
	late bool
	// reopens says that the directory is opened again at once. Otherwise work goes on with whatever the fault has left in memory.
	reopens bool

	mu sync.Mutex
	// left is how many operations go well first.
	left   int
	struck string
}

func (s *saboteur) do(name string, changes bool, operation func() error) error {
	s.mu.Lock()
	strikes := false
	if changes || !s.late {
		strikes, s.left = s.left == 0, s.left-1
	}
	if strikes {
		s.struck = name
	}
	s.mu.Unlock()
	switch {
	case !strikes:
		return operation()
	case s.late:
		return errors.Join(operation(), errInjected)
	}
	return errInjected
}

// disarm returns the operation that has failed, if any has.
func (s *saboteur) disarm() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left = -1
	return s.struck
}

func (s *saboteur) hasStruck() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.struck != ""
}

func asks[T any](s *saboteur, name string, ask func() (T, error)) (answer T, err error) {
	err = s.do(name, false, func() error {
		answer, err = ask()
		return err
	})
	return answer, err
}

type faultyCatalog struct {
	catalog.Catalog
	*saboteur
}

func (c faultyCatalog) Load(ctx context.Context) (*catalog.Contents, error) {
	return asks(c.saboteur, "Load", func() (*catalog.Contents, error) { return c.Catalog.Load(ctx) })
}

func (c faultyCatalog) Apply(ctx context.Context, change *catalog.Change) error {
	return c.do("Apply", true, func() error { return c.Catalog.Apply(ctx, change) })
}

func (c faultyCatalog) FindKey(ctx context.Context, stream int64, key string) (*catalog.Key, error) {
	return asks(c.saboteur, "FindKey", func() (*catalog.Key, error) { return c.Catalog.FindKey(ctx, stream, key) })
}

func (c faultyCatalog) FindKeysWithErrors(ctx context.Context, stream int64) ([]catalog.Key, error) {
	return asks(c.saboteur, "FindKeysWithErrors", func() ([]catalog.Key, error) { return c.Catalog.FindKeysWithErrors(ctx, stream) })
}

func (c faultyCatalog) FindRecords(ctx context.Context, within catalog.RecordRange, limit int) ([]catalog.Record, error) {
	return asks(c.saboteur, "FindRecords", func() ([]catalog.Record, error) { return c.Catalog.FindRecords(ctx, within, limit) })
}

func (c faultyCatalog) Scrub(ctx context.Context) error {
	return c.do("Scrub", true, func() error { return c.Catalog.Scrub(ctx) })
}

func (c faultyCatalog) Shrink(ctx context.Context) error {
	return c.do("Shrink", true, func() error { return c.Catalog.Shrink(ctx) })
}

type faultyStore struct {
	blob.Store
	*saboteur
}

func (s faultyStore) Put(ctx context.Context, file blob.File, localPath string) error {
	return s.do("Put", true, func() error { return s.Store.Put(ctx, file, localPath) })
}

func (s faultyStore) Fetch(ctx context.Context, file blob.File) (path string, release func(), err error) {
	err = s.do("Fetch", false, func() error {
		path, release, err = s.Store.Fetch(ctx, file)
		return err
	})
	return path, release, err
}

func (s faultyStore) Delete(ctx context.Context, name string) error {
	return s.do("Delete", true, func() error { return s.Store.Delete(ctx, name) })
}

func (s faultyStore) List(ctx context.Context, folder string) ([]string, error) {
	return asks(s.saboteur, "List", func() ([]string, error) { return s.Store.List(ctx, folder) })
}

func TestEveryOperationFailsInTurn(t *testing.T) {
	template := newFaultDir(t)
	for name, how := range map[string][2]bool{"refused": {}, "unanswered": {true, false}, "unanswered, then reopened": {true, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tried := map[string]int{}
			for n := 0; ; n += faultStride() {
				struck := failOnce(t, template, &saboteur{late: how[0], reopens: how[1], left: n})
				if struck == "" {
					break
				}
				tried[struck]++
			}
			if t.Log(tried); len(tried) == 0 {
				t.Error("no operation was made to fail")
			}
		})
	}
}

// placed says which fault a failure came of.
type placed struct {
	*testing.T
	fault func() string
}

func (p placed) Fatalf(format string, args ...any) {
	p.Helper()
	p.T.Fatalf("%s: %s", p.fault(), fmt.Sprintf(format, args...))
}

// failOnce runs the scenario through one fault, and returns the operation that it struck, if the scenario has so many.
func failOnce(t *testing.T, template string, s *saboteur) (struck string) {
	config, number, done := faultConfig(copyDir(t, template)), s.left, 0
	config.Interpose = func(c catalog.Catalog, store blob.Store) (catalog.Catalog, blob.Store) {
		return faultyCatalog{c, s}, faultyStore{store, s}
	}
	blame := placed{t, func() string { return fmt.Sprintf("%s, operation %d, in step %d", s.disarm(), number, done) }}
	config.Logger = slog.New(slog.DiscardHandler)
	db := &database{t: blame, config: config, nodes: make([]*engine.Engine, 1)}
	var err error
	if db.nodes[0], err = engine.Open(background, db.config); err != nil {
		db.start()
	}
	defer db.close()
	for ; done < len(faultScenario) && !s.hasStruck(); done++ {
		if err := faultScenario[done].run(db); err != nil && s.hasStruck() {
			break
		} else if err != nil {
			blame.Fatalf("%v", err)
		}
	}
	struck = s.disarm()
	db.expectDone(done)
	if s.reopens {
		db.restart()
		db.expectDone(done)
	}
	db.finishScenario(done)
	db.restart()
	db.expect(faultState+", (SELECT count(*) FROM aged), (SELECT count(*) FROM sys.streams)", stateAfter(len(faultScenario))+" | 0 | 3")
	db.expectSound()
	return struck
}

func copyDir(t *testing.T, dir string) string {
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return copied
}
