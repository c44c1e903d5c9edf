package test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// tally is a run of a topology that keeps the count of each word as its state, and writes every count that it reaches.
// It returns the position at which it found nothing more.
func (db *database) tally() (position string) {
	db.t.Helper()
	counts, impatient := map[string]int{}, make(chan struct{})
	close(impatient)
	db.check(db.next().Resume(background, engine.Share{Topology: "tally", Stream: "words", Parts: 1}, func(start string) { position = start }, func(key, value []byte) error {
		var count int
		err := json.Unmarshal(value, &count)
		counts[string(key)] = count
		return err
	}))
	for {
		batch, err := db.next().ReadBatch(background, position, 25, impatient)
		if db.check(err); batch.Position == position {
			return position
		}
		var state, output strings.Builder
		for line := range strings.Lines(string(batch.Rows)) {
			var row struct{ Word string }
			db.check(json.Unmarshal([]byte(line), &row))
			counts[row.Word]++
			fmt.Fprintf(&output, `{"word": %q, "n": %d}`+"\n", row.Word, counts[row.Word])
			fmt.Fprintf(&state, `{"key": %q, "value": %d}`+"\n", row.Word, counts[row.Word])
		}
		parts := [][2]string{{"", state.String()}, {"counts", output.String()}}
		_, err = db.next().CommitBatch(background, engine.Derived{Position: batch.Position, Next: func() (string, io.Reader, error) {
			if len(parts) == 0 {
				return "", nil, io.EOF
			}
			part := parts[0]
			parts = parts[1:]
			return part[0], strings.NewReader(part[1]), nil
		}})
		db.check(err)
		position = batch.Position
	}
}

func (db *database) expectTally() {
	db.t.Helper()
	db.tally()
	db.expect("FROM counts ORDER BY ALL", db.rows("SELECT word, row_number() OVER (PARTITION BY word) FROM words ORDER BY ALL")...)
}

func TestBackupHoldsModelsAndTopologies(t *testing.T) { moveModelsAndTopologies(t, restored) }

// moveModelsAndTopologies checks at each place that they go on, and can take back what they did at the place before.
func moveModelsAndTopologies(t *testing.T, places ...restorer) {
	db, random, dir := open(t, tiny), rand.New(rand.NewPCG(2, 9)), t.TempDir()
	db.rows(visitsStream + everyModel + `; CREATE STREAM words (word TEXT); CREATE STREAM counts (word TEXT, n INTEGER);
		CREATE MATERIALIZED VIEW likely AS SELECT pages, predict('buyer', 'p1', pages) FROM visits GROUP BY pages`)
	var taught []string
	write := func(tag string) {
		rows := visits(random, len(taught), 40)
		if db.write("visits", tag, strings.Join(rows, "")); tag == "" {
			taught = append(taught, rows...)
		}
		db.write("words", tag, strings.Repeat(`{"word": "a"} {"word": "b"} {"word": "é"} {"word": "a"}`, 10))
	}
	write("")
	db.expireAll("visits") // from here on, only the models' bases know those rows
	for _, place := range places {
		write("")
		write("bad")
		db.tally()
		db.rows("COMPACT")
		write("")
		db.tally()
		write("") // which the topology has yet to read
		known, topologies, likely := db.knowledge(), db.rows("FROM sys.topologies"), db.rows("FROM likely ORDER BY ALL")
		db.backUp(dir)
		write("lost")
		ahead := db.tally()
		db.close()

		db = place(t, dir, tiny)
		db.expectKnowledge("after a restore", known)
		db.expect("FROM sys.topologies", topologies...)
		db.expect("FROM likely ORDER BY ALL", likely...)
		if _, err := db.ReadBatch(background, ahead, 1, nil); !fault.Is(err, fault.Conflict) {
			t.Errorf("a process that outlived the database is not told to resume, but %v", err)
		}
		write("")
		db.expectTally()
		db.rows("REVERT COMMITS WHERE tag = 'bad'; PURGE visits; PURGE words")
		db.expectTally()
		db.expectKnowledge("after a revert of what they learned before the restore", afresh(t, taught))
		db.expectSound()
	}
}
