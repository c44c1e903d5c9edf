package pgwire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/syntax"
)

// Limits on what a transaction remembers.
const (
	mostSavepoints = 1000
	mostListed     = 100
)

// transaction is what BEGIN opens. It holds nothing back, since each statement commits as it runs. It only stops
// after an error, as Postgres does, and remembers enough to tell the truth when it is asked to roll back.
type transaction struct {
	open, failed bool
	// changes holds the first mostListed of count.
	changes []change
	count   int
	// marks has the start, then each savepoint.
	marks []mark
}

// change is a commit, or else a statement that changed a definition.
type change struct {
	commit int64
	verb   string
}

type mark struct {
	name     string
	count    int
	settings layers
}

func (t *transaction) status() byte {
	switch {
	case t.failed:
		return 'E'
	case t.open:
		return 'T'
	default:
		return 'I'
	}
}

func (t *transaction) admit(a *action) error {
	if t.failed && !a.recovers {
		return refusal(failedTransaction, "current transaction is aborted, commands ignored until end of transaction block").hint("end it with ROLLBACK")
	}
	return nil
}

func (t *transaction) note(c change) {
	if !t.open {
		return
	}
	if t.count++; len(t.changes) < mostListed {
		t.changes = append(t.changes, c)
	}
}

// noteCommit takes 0 for none.
func (s *session) noteCommit(commit int64) {
	if commit != 0 {
		s.settings.lastCommit = commit
		s.transaction.note(change{commit: commit})
	}
}

// irreversible explains why the changes after the first few cannot be rolled back, if there are any.
func (s *session) irreversible(after int) error {
	t := &s.transaction
	if t.count == after {
		return nil
	}
	var commits, verbs []string
	for _, c := range t.changes[min(after, len(t.changes)):] {
		if c.commit != 0 {
			commits = append(commits, strconv.FormatInt(c.commit, 10))
		} else if !slices.Contains(verbs, c.verb) {
			verbs = append(verbs, c.verb)
		}
	}
	remedy := "REVERT undoes only writes"
	switch {
	case t.count > len(t.changes):
		remedy = fmt.Sprintf("undo writes with REVERT COMMITS WHERE ...; they are in sys.commits with the origin '%s', up to commit %d", origin, s.settings.lastCommit)
	case len(commits) == 1:
		remedy = "undo the write with REVERT COMMIT " + commits[0]
	case len(commits) > 1:
		remedy = `undo the writes with REVERT COMMITS WHERE "commit" IN (` + strings.Join(commits, ", ") + ")"
	}
	if len(verbs) > 0 {
		remedy += "; " + strings.Join(verbs, ", ") + " also took effect"
	}
	// Some drivers show no hints, so the message names REVERT too.
	return refusal(notSupported, "cannot roll back: each statement was committed as it ran, and only REVERT undoes a write").hint("%s", remedy)
}

func (s *session) checkWritable(verb string) error {
	if s.settings.get(readOnly) == "on" {
		return refusal(readOnlyTransaction, "cannot run %s in a read-only transaction", verb)
	}
	return nil
}

func (s *session) begin(modes syntax.Modes) error {
	if s.transaction.open {
		s.warn(refusal(inTransaction, "there is already a transaction in progress"))
	} else {
		s.transaction = transaction{open: true, marks: []mark{{settings: s.settings.save()}}}
	}
	return s.setModes(modes, false)
}

func (s *session) setModes(modes syntax.Modes, forSession bool) error {
	if modes.Isolation == "repeatable read" || modes.Isolation == "serializable" {
		s.warn(refusal(plainWarning, "the isolation level stays read committed: each statement sees one commit, the latest").
			hint("to see the same one in several, read with AT (VERSION => ...)"))
	}
	if modes.ReadOnly == nil {
		return nil
	}
	c := &syntax.Set{Name: readOnly, Value: new(strconv.FormatBool(*modes.ReadOnly)), Local: true}
	if forSession {
		c.Name, c.Local = readOnlyByDefault, false
	}
	return s.set(c)
}

// endTransaction ends it even when it fails, so that a pool can use the connection again.
func (s *session) endTransaction(c *syntax.End) (outcome, error) {
	t, result := &s.transaction, outcome{tag: "COMMIT"}
	var err error
	if c.Rollback || t.failed {
		result.tag, err = "ROLLBACK", s.irreversible(0)
	}
	if !t.open {
		s.warn(refusal(noTransaction, "there is no transaction in progress"))
		return result, nil
	}
	modes := syntax.Modes{ReadOnly: new(s.settings.get(readOnly) == "on")}
	if result.tag == "ROLLBACK" {
		s.settings.restore(t.marks[0].settings)
	}
	s.settings.endTransaction()
	*t = transaction{}
	s.closePortals(func(p *portal) bool { return !p.held })
	if c.Chain && err == nil {
		err = s.begin(modes)
	}
	return result, err
}

func (s *session) savepoint(c *syntax.Savepoint) error {
	t := &s.transaction
	switch {
	case !t.open:
		return refusal(noTransaction, "savepoints exist only in a transaction")
	case c.Verb == "SAVEPOINT" && (len(t.marks) > mostSavepoints || len(c.Name) > mostSettingBytes):
		return refusal(overLimit, "a transaction has at most %d savepoints, with names of %d bytes", mostSavepoints, mostSettingBytes)
	case c.Verb == "SAVEPOINT":
		t.marks = append(t.marks, mark{strings.Clone(c.Name), t.count, s.settings.save()})
		return nil
	}
	for i, m := range slices.Backward(t.marks) {
		if m.name != c.Name {
			continue
		}
		if c.Verb == "RELEASE" {
			t.marks = t.marks[:i]
			return nil
		}
		if err := s.irreversible(m.count); err != nil {
			return err
		}
		t.marks, t.failed = t.marks[:i+1], false
		s.settings.restore(m.settings)
		return nil
	}
	return refusal(noSuchSavepoint, "savepoint %q does not exist", c.Name)
}
