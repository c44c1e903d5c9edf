package topology

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	noDeadLetters     = -1
	deadLetterColumns = "(topology TEXT, bolt TEXT, cause TEXT, tries INTEGER, tuple JSON, root JSON)"
)

// deadLetter is a tuple that failed, and the spout's tuple that it came from.
type deadLetter struct {
	Topology string          `json:"topology"`
	Bolt     string          `json:"bolt"`
	Cause    string          `json:"cause"`
	Tries    int             `json:"tries"`
	Tuple    json.RawMessage `json:"tuple"`
	Root     json.RawMessage `json:"root"`
}

func (t *Topology) createDeadLetters(ctx context.Context) error {
	create := fmt.Sprintf(`CREATE STREAM IF NOT EXISTS "%s" %s`, strings.ReplaceAll(t.config.DeadLetters, `"`, `""`), deadLetterColumns)
	if _, err := t.config.Client.Query(ctx, create); err != nil {
		return fmt.Errorf("it is missing, and %s failed: %w", create, err)
	}
	return nil
}

// bury ends a tuple that a spout or a bolt has failed on for the last time.
func (r *run) bury(where string, tuple any, tree tree, tries int, cause error) {
	if r.deadLetters == noDeadLetters {
		r.stop(fmt.Errorf("%s failed on %.200s (tries: %d), and Config.DeadLetters names no stream: %w", where, spell(tuple), tries, cause))
		return
	}
	r.config.Logger.Warn("a tuple goes to the dead letters", "bolt", where, "cause", cause)
	var row bytes.Buffer
	// Text and what spell gives always encode.
	_ = newEncoder(&row).Encode(deadLetter{r.config.Name, where, cause.Error(), tries, spell(tuple), spell(tree.root())})
	r.outbox.add(r.deadLetters, row.Bytes(), tree)
}

// spell gives a tuple as JSON, or else as a string, since what cannot be encoded may be why it failed.
func spell(tuple any) json.RawMessage {
	var spelled bytes.Buffer
	if err := protect(func() error { return newEncoder(&spelled).Encode(tuple) }); err != nil {
		_ = newEncoder(&spelled).Encode(fmt.Sprintf("%+v", tuple))
	}
	return bytes.TrimSpace(spelled.Bytes())
}
