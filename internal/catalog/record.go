package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
)

// Record is a JSON value that a part above the log keeps for itself. Within a kind, keys sort by their bytes.
type Record struct {
	Kind, Key string
	Value     json.RawMessage
}

// RecordRange is the records of a kind whose keys are From or more, and less than To.
type RecordRange struct {
	Kind, From, To string
}

// OneRecord is the range that holds only a key.
func OneRecord(kind, key string) RecordRange { return RecordRange{kind, key, successor(key)} }

// RecordsWithPrefix is the range of the keys that begin with a prefix.
func RecordsWithPrefix(kind, prefix string) RecordRange {
	return RecordRange{kind, prefix, prefix + "\U0010FFFF"}
}

// After leaves out a key and those before it.
func (r RecordRange) After(key string) RecordRange { return RecordRange{r.Kind, successor(key), r.To} }

// Through leaves out the keys after one.
func (r RecordRange) Through(key string) RecordRange {
	return RecordRange{r.Kind, r.From, successor(key)}
}

// successor is the next text in order. PostgreSQL's text cannot hold a zero byte, so no key does.
func successor(key string) string { return key + "\x01" }

const recordsPerPage = 512

// Records reads a range in order, a page at a time, so that changes may come between its records.
func Records(ctx context.Context, c Catalog, within RecordRange) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for rest := within; ; {
			page, err := c.FindRecords(ctx, rest, recordsPerPage)
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, record := range page {
				if !yield(record, nil) {
					return
				}
			}
			if len(page) < recordsPerPage {
				return
			}
			rest = rest.After(page[len(page)-1].Key)
		}
	}
}

func (d *database) FindRecords(ctx context.Context, within RecordRange, limit int) ([]Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// A page is quick, and an interrupt would cost the connection.
	return find(context.WithoutCancel(ctx), d, func(r *Record, rows *sql.Rows) error { return rows.Scan(&r.Kind, &r.Key, (*[]byte)(&r.Value)) },
		"SELECT kind, key, value FROM records WHERE kind = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4", within.Kind, within.From, within.To, limit)
}

func (s *steps) changeRecords(c *Change) {
	for _, r := range c.DropRecords {
		s.add("DELETE FROM records WHERE kind = $1 AND key >= $2 AND key < $3", r.Kind, r.From, r.To)
	}
	for _, r := range c.Records {
		s.add("INSERT INTO records VALUES ($1, $2, $3) ON CONFLICT (kind, key) DO UPDATE SET value = $3", r.Kind, r.Key, string(r.Value))
	}
}
