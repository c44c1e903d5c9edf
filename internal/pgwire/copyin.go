package pgwire

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// copyInAction makes one commit, or none.
func (s *session) copyInAction(c *syntax.CopyIn) (*action, error) {
	format, err := readCopyFormat(c.Options, copyInOptions)
	if err != nil {
		return nil, err
	}
	start := func(ctx context.Context, _ []duck.Param) (outcome, error) {
		if err := s.checkWritable("COPY FROM"); err != nil {
			return outcome{}, err
		}
		s.unwatch()
		receipt, err := s.engine.Write(ctx, engine.Write{
			Stream: c.Name.Text, Columns: c.Columns, Records: &copyReader{copyFormat: format, data: copyData{session: s}},
			Abort: !format.keepRejects, Origin: origin, Tag: format.tag,
		})
		if err != nil {
			return outcome{}, err
		}
		if s.noteCommit(receipt.Commit); receipt.Rejected > 0 {
			s.warn(refusal(plainWarning, "rows that were rejected: %d", receipt.Rejected).hint(`see sys.rejects WHERE "commit" = %d`, receipt.Commit))
		}
		return outcome{tag: "COPY " + strconv.FormatInt(receipt.Rows, 10)}, nil
	}
	return &action{verb: "COPY", start: start}, nil
}

// copyData reads the bytes of CopyData messages, which may be cut anywhere.
type copyData struct {
	session *session
	ctx     context.Context
	unread  []byte
	err     error
	// read counts all the bytes so far, and unfinished those since the last whole record.
	read, unfinished int64
}

// A COPY takes about four times what it has read, up to steadyBytes, and a long record is copied many times.
const steadyBytes, recordCopies = 20 << 20, 6

func (d *copyData) Read(buffer []byte) (int, error) {
	for len(d.unread) == 0 && d.err == nil {
		var message pgproto3.FrontendMessage
		message, d.err = d.receive()
		switch m := message.(type) {
		case nil, *pgproto3.Flush, *pgproto3.Sync:
		case *pgproto3.CopyData:
			d.unread = m.Data
		case *pgproto3.CopyDone:
			d.err = io.EOF
		case *pgproto3.CopyFail:
			d.err = refusal(queryCanceled, "the client gave up the COPY: %.200s", m.Message)
		default:
			d.err = refusal(protocolViolation, "expected the data of a COPY")
			d.session.end(d.err)
		}
	}
	if len(d.unread) == 0 {
		return 0, d.err
	}
	n := copy(buffer, d.unread)
	d.unread, d.read, d.unfinished = d.unread[n:], d.read+int64(n), d.unfinished+int64(n)
	return n, room.Need(d.ctx, min(4*d.read, steadyBytes)+recordCopies*max(d.unfinished-2*pieceBytes, 0))
}

// pauseCheck is how often a COPY that is waiting for its client looks whether others need its memory.
const pauseCheck = 15 * time.Second

var errPaused = refusal(queryCanceled, "nothing was stored: the COPY sent nothing for %v, and other writes need its memory", 2*pauseCheck).
	hint("send the rows without a pause or in several COPYs, or give the server more --memory")

// receive lets a client pause for as long as that harms nobody.
func (d *copyData) receive() (pgproto3.FrontendMessage, error) {
	if d.session.hasMessage() { // spares a timer for each row
		return d.session.receive(d.ctx)
	}
	for began := time.Now(); ; {
		check, cancel := context.WithTimeoutCause(d.ctx, pauseCheck, errPaused)
		message, err := d.session.receive(check)
		if cancel(); !errors.Is(err, errPaused) || time.Since(began) >= 2*pauseCheck && room.InTheWay(d.ctx, began) {
			return message, err
		}
	}
}

// copyReader cuts a COPY's data into records, and implements engine.Records.
type copyReader struct {
	*copyFormat
	data    copyData
	scanner *bufio.Scanner
	names   []string
	types   []pgtypes.Type
	// nullable and notNullable follow force_null and force_not_null.
	nullable, notNullable []bool
	// begun says that any header has been passed, and ended that the mark of the end has.
	begun, ended bool
	// scanned is how far the unfinished record has been searched for its end, and inQuotes what held there.
	scanned  int
	inQuotes bool
	lines    int64
	// bareReturns says that lines end as the first did, with a carriage return alone.
	bareReturns bool

	// fields are as the client sent them, and values as the engine takes them.
	fields, values cells
	record         engine.Record
}

// mostRecordBytes lets a BLOB of the largest size come in hexadecimal.
const mostRecordBytes = 2 * decode.MaxRecordBytes

func (r *copyReader) Open(ctx context.Context, columns []schema.Column) (err error) {
	r.data.ctx = ctx
	r.names, r.types = schema.Names(columns), typesOf(duck.ColumnsOf(columns))
	if r.nullable, err = picked(r.forceNull, r.names); err != nil {
		return err
	}
	if r.notNullable, err = picked(r.forceNotNull, r.names); err != nil {
		return err
	}
	r.scanner = bufio.NewScanner(&r.data)
	r.scanner.Buffer(make([]byte, sendBytes), mostRecordBytes)
	if r.scanner.Split(r.cutLine); r.binary {
		r.scanner.Split(r.cutTuple)
	}
	r.begun = !r.binary && !r.header
	overall, each := r.codes(len(columns))
	r.data.session.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	return r.data.session.flush()
}

func (r *copyReader) Next() (*engine.Record, error) {
	// After a failed read the scanner offers what it has as a last record, which it is not.
	for r.scanner.Scan() && r.scanner.Err() == nil {
		raw := r.scanner.Bytes()
		r.data.unfinished = 0
		if r.lines == 0 && !r.binary {
			if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
				return nil, refusal(badCopyFormat, "nothing was stored: the data is UTF-16, and COPY reads UTF-8").hint("freshet load reads other encodings")
			}
			raw = bytes.TrimPrefix(raw, []byte("\ufeff")) // as spreadsheets save it
		}
		r.record = engine.Record{Line: r.lines + 1, Raw: raw}
		if !r.binary {
			r.lines += 1 + int64(bytes.Count(raw, []byte("\n")))
		}
		switch {
		case r.ended:
			return nil, refusal(badCopyFormat, "nothing was stored: data follows the mark of the end")
		case r.binary && r.begun && string(raw) == "\xff\xff", !r.binary && string(raw) == endMark:
			r.ended = true
		case !r.begun:
			r.begun = true
			if err := r.checkHeader(raw); err != nil {
				return nil, err
			}
		default:
			if r.binary {
				r.lines++
			}
			r.record.Flaw = r.spell(raw)
			r.record.Values = r.values.values
			return &r.record, nil
		}
	}
	if errors.Is(r.scanner.Err(), bufio.ErrTooLong) {
		return nil, refusal(overLimit, "nothing was stored: line %d is longer than %d MiB", r.lines+1, mostRecordBytes>>20)
	}
	return nil, cmp.Or(r.scanner.Err(), io.EOF)
}

func (r *copyReader) checkHeader(raw []byte) error {
	if !r.matchHeader {
		return nil
	}
	same := func(field []byte, name string) bool { return schema.NameKey(string(field)) == schema.NameKey(name) }
	if r.split(raw) != nil || !slices.EqualFunc(r.fields.values, r.names, same) {
		return refusal(badCopyFormat, "nothing was stored: the header does not name the columns %s", syntax.FormatNames(r.names))
	}
	return nil
}

// spell fills r.values, or says what is wrong with a record.
func (r *copyReader) spell(raw []byte) error {
	if err := r.split(raw); err != nil {
		return err
	}
	switch {
	case len(r.fields.values) == len(r.types):
	case len(raw) == 0:
		return errors.New("the line is empty")
	case len(r.fields.values) == 1:
		return fmt.Errorf("the row has 1 value for %d columns: %.40q lacks the DELIMITER %q", len(r.types), raw, r.delimiter)
	default:
		return fmt.Errorf("the row has %d values for %d columns", len(r.fields.values), len(r.types))
	}
	r.values.reset()
	for i, field := range r.fields.values {
		if field == nil {
			r.values.addNull()
			continue
		}
		text, err := r.data.session.codec.appendSpelled(r.values.text, &r.types[i], field, r.binary)
		if err != nil {
			return fmt.Errorf("column %s: %.40q is not a value of the type %s", r.names[i], field, r.types[i].Title)
		}
		r.values.add(text)
	}
	return nil
}
