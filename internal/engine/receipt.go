package engine

import (
	"encoding/json"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/fault"
)

// Receipt says what became of a write. Its JSON form is stored with idempotency keys, and its Errors beside that.
type Receipt struct {
	Commit     int64      `json:"-"`
	Rows       int64      `json:"rows"`
	Duplicates int64      `json:"duplicates,omitempty"`
	Rejected   int64      `json:"rejected,omitempty"`
	Errors     []RowError `json:"-"`
	Skipped    bool       `json:"-"`
	// Definition is the CREATE STREAM statement, if the stream was inferred.
	Definition string `json:"definition,omitempty"`
	// Sample is set if the write asked for one.
	Sample *Sample `json:"-"`
}

// RowError says why a row was rejected.
type RowError struct {
	Line   int64  `json:"line"`
	Column string `json:"column,omitempty"`
	Cause  string `json:"cause"`
}

func (r *Receipt) count(block decode.Block) {
	r.Rows, r.Rejected = r.Rows+int64(block.Rows.Len()), r.Rejected+int64(len(block.Rejects))
	for _, reject := range block.Rejects[:min(len(block.Rejects), mostErrors-len(r.Errors))] {
		r.Errors = append(r.Errors, RowError{Line: reject.Line, Column: reject.Column, Cause: reject.Cause})
	}
}

func (r Receipt) without(duplicates int64) *Receipt {
	r.Rows, r.Duplicates = r.Rows-duplicates, duplicates
	return &r
}

func (r *Receipt) verdict() error {
	if r.Rows+r.Duplicates == 0 && r.Rejected > 0 {
		return r.failure("no row is good")
	}
	return nil
}

func (r *Receipt) failure(outcome string) error {
	if len(r.Errors) == 0 { // a repeat, whose rejects were purged
		return fault.New(fault.BadData, "%s", outcome)
	}
	return fault.New(fault.BadData, "%s: line %d: %s", outcome, r.Errors[0].Line, r.Errors[0].Cause)
}

// encode gives what an idempotency key keeps. Text and numbers always encode.
func (r *Receipt) encode(duplicates int64) (answer, quotes []byte) {
	if answer, _ = json.Marshal(r.without(duplicates)); len(r.Errors) > 0 {
		quotes, _ = json.Marshal(r.Errors)
	}
	return answer, quotes
}

func receiptOf(key *catalog.Key) (*Receipt, error) {
	receipt := &Receipt{Commit: key.Commit}
	err := json.Unmarshal(key.Answer, receipt)
	if err == nil && len(key.Errors) > 0 {
		err = json.Unmarshal(key.Errors, &receipt.Errors)
	}
	return receipt, err
}
