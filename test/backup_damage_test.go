package test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// eachDamage spoils each file of a backup in each way, for the length of a call.
func eachDamage(t *testing.T, dir string, use func(name string)) {
	for name, content := range filesIn(t, dir) {
		path := filepath.Join(dir, name)
		for _, spoil := range []func() error{
			func() error { return os.WriteFile(path, []byte(content[:len(content)/2]), 0o600) },
			func() error { return os.WriteFile(path, []byte("x"+content[1:]), 0o600) },
			func() error { return os.Remove(path) },
		} {
			if err := spoil(); err != nil {
				t.Fatal(err)
			}
			use(name)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRestoreChecksEveryFileAndLeavesNothing(t *testing.T) {
	dir, into := t.TempDir(), filepath.Join(t.TempDir(), "new")
	withView(t).backUp(dir)
	eachDamage(t, dir, func(name string) {
		err := restore(dir, into)
		if _, left := os.Stat(into); err == nil || !strings.Contains(err.Error(), name) || left == nil {
			t.Errorf("with %s damaged, got %v and %v", name, err, left)
		}
	})

	// This is what a killed restore leaves.
	if err := errors.Join(restore(dir, into), os.Mkdir(into+"/freshet-restoring", 0o700), os.RemoveAll(into+"/segments")); err != nil {
		t.Fatal(err)
	}
	if _, err := engine.Open(background, engine.Config{Dir: into}); !fault.Is(err, fault.Conflict) {
		t.Fatalf("opening it gave %v", err)
	}
	if err := restore(dir, into); err != nil {
		t.Fatal(err)
	}
	db := openAt(t, engine.Config{Dir: into})
	defer db.close()
	db.expect("SELECT sum(v) FROM s", "50")
}

// repair does what freshet restore --repair does.
func (db *database) repair(dir string) (names []string) {
	db.t.Helper()
	damaged, err := db.next().Damaged(background)
	db.check(err)
	for _, file := range damaged {
		wrong := func(take blob.Take) error { return take(file.Name, 5, strings.NewReader("wrong")) }
		if err := db.Repair(background, wrong); !fault.Is(err, fault.BadData) {
			db.t.Fatalf("other content gave %v", err)
		}
		db.check(fromBackup(dir, func(b *backup.Backup) error {
			return db.next().Repair(background, func(take blob.Take) error { return b.Give(file, take) })
		}))
		names = append(names, file.Name)
	}
	return names
}

func TestRepairPutsBackSegmentsAndBases(t *testing.T) {
	db, dir := withView(t), t.TempDir()
	db.awaitRows("ALTER STREAM s SET (retention = '1 second'); COMPACT; SELECT count(*) FROM s", "0")
	db.rows("ALTER STREAM s RESET (retention)")
	db.write("s", "", ones(60))
	db.rows("COMPACT")
	db.backUp(dir)
	db.close()
	edit(t, db.files("segments/1-*")[0], flip)
	db.losePartials()
	db.start()
	if _, err := db.try("FROM total"); !fault.Is(err, fault.Damaged) || !strings.Contains(fault.From(err).Hint, "--repair") {
		t.Errorf("a read gave %v", err)
	}
	if repaired := db.repair(dir); len(repaired) != 2 {
		t.Errorf("repaired %v", repaired)
	}
	db.expect("FROM total", "110")
	db.expectSound()
}
