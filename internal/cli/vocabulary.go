package cli

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var keywords = strings.Fields(`ALL ALTER AND BETWEEN BIGINT BOOLEAN BY CANCEL CASCADE CASE COLUMN COMMIT COMMITS COMPACT CREATE
	DECIMAL DELETE DESC DESCRIBE DISTINCT DOUBLE DROP EXISTS EXPLAIN FILTER FROM GROUP HAVING INSERT INTEGER INTERVAL INTO
	JOIN KEY LIMIT MATERIALIZED NOT NULL ORDER OVER PARTITION PREVIEW PRIMARY PURGE QUALIFY REJECTS RENAME REPLACE RETRY REVERT
	SELECT SET SHOW STREAM STREAMS TABLE TABLES TEXT TIMESTAMP TIMESTAMPTZ UNDROP UNION UPDATE VALUES VERIFY VERSION VIEW
	VIEWS WHERE WITH`)

// lookUpTimeout bounds how long a Tab waits for the server.
const lookUpTimeout = 2 * time.Second

// vocabulary completes keywords, and the names of streams, views and columns.
type vocabulary struct {
	db    *client.Client
	names []string // nil until the next Tab asks for them
}

func (v *vocabulary) forget() { v.names = nil }

// complete splits a line around the word that ends at the cursor, and lists what the word may become.
func (v *vocabulary) complete(ctx context.Context, line string, cursor int) (head string, words []string, tail string) {
	before, tail := string([]rune(line)[:cursor]), string([]rune(line)[cursor:])
	head = strings.TrimRightFunc(before, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	head = strings.TrimSuffix(head, "sys.")
	typed := before[len(head):]
	if typed == "" {
		return head, nil, tail
	}
	if v.names == nil {
		v.names = v.lookUp(ctx)
	}
	lower := strings.ToLower(typed)
	for _, name := range v.names {
		if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(name, `"`)), lower) {
			words = append(words, name)
		}
	}
	for _, keyword := range keywords {
		if typed == lower {
			keyword = strings.ToLower(keyword)
		}
		if strings.HasPrefix(strings.ToLower(keyword), lower) {
			words = append(words, keyword)
		}
	}
	slices.Sort(words)
	return head, slices.Compact(words), tail
}

func (v *vocabulary) lookUp(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	names := []string{"sys.commits", "sys.rejects", "sys.streams", "sys.views"}
	for _, relation := range v.list(ctx, "SHOW ALL") {
		names = append(names, syntax.FormatName(relation))
		for _, column := range v.list(ctx, "DESCRIBE "+schema.QuoteName(relation)) {
			names = append(names, syntax.FormatName(column))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return printable(name) != name })
}

// list returns a result's first column, or nothing: an error would land in the line being typed.
func (v *vocabulary) list(ctx context.Context, statement string) (names []string) {
	if result, err := v.db.Query(ctx, statement); err == nil {
		for _, row := range result.Rows {
			names = append(names, row[0].String())
		}
	}
	return names
}
