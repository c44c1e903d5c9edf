package decode

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/room"
)

// pipeline decodes one text input.
//
// The text is cut where a record probably ends, and a worker decodes each piece on
// that guess. Pieces are delivered in order, which shows whether the guess held: it did if the piece
// before was used up. If not, the piece is decoded again behind what was left. So the result never
// depends on the cuts, and the body is never read after the call returns.
type pipeline struct {
	ctx  context.Context
	emit func(Block) error
	dialect
	// followed is set if a line may be skipped for ever, and growing if the text's last record may be unfinished.
	followed, growing bool

	line    int64 // the number of the first line not yet delivered
	inArray bool
	// left is text whose last record is unfinished. It is read again once it has grown to retryAt,
	// which doubles so that the cost stays linear.
	left    []byte
	retryAt int
	// skipped is how much of an overlong line has gone by, or 0.
	skipped int
	// spelled is the dialect as rejects keep it, once there has been one.
	spelled string
}

func (d *Decoder) decodeText(ctx context.Context, source io.Reader, encoding string, emit func(Block) error) (err error) {
	text := textReader{source: source}
	first, err := d.firstPiece(ctx, &text)
	if err != nil {
		return err
	}
	if first.buffer, err = text.head(first.buffer, d.headBytes(), encoding); err != nil {
		return err
	}
	pipe := pipeline{ctx: ctx, emit: emit, dialect: dialect{lineEnd: lineEndOf(first.buffer)}, line: 1}
	if d.options.Format == formatCSV {
		if err := pipe.readHeader(first, first.buffer, text.ended); err != nil {
			return err
		}
		first.buffer = append(first.buffer[:0], first.buffer[pipe.csv.start:]...)
	}
	return pipe.run(&text, first)
}

// headBytes is how much is read before any is decoded.
func (d *Decoder) headBytes() int {
	if d.options.Format == formatCSV {
		return headBytes
	}
	return usualPieceBytes
}

// leads carry the first bytes of inputs.
var leads = sync.Pool{New: func() any { return new([4096]byte) }}

// firstPiece waits for some text before it takes a piece, which may be large, so that senders who stall hold little.
func (d *Decoder) firstPiece(ctx context.Context, text *textReader) (*piece, error) {
	lead := leads.Get().(*[4096]byte)
	defer leads.Put(lead)
	read, err := text.fill(lead[:0], len(lead))
	if err != nil {
		return nil, err
	}
	p := d.newPiece()
	if p.buffer = append(p.buffer[:0], read...); text.ended {
		return p, nil
	}
	return p, room.Need(ctx, 2*int64(cap(p.buffer)))
}

// readHeader learns the layout of CSV from the start of its text, with the help of an idle piece.
func (pipe *pipeline) readHeader(p *piece, head []byte, whole bool) (err error) {
	if pipe.csv, err = p.findLayout(head, whole, pipe.lineEnd); err != nil {
		return err
	}
	pipe.line += int64(bytes.Count(head[:pipe.csv.start], []byte{pipe.lineEnd}))
	if len(pipe.csv.strays) == 0 {
		return nil
	}
	p.block.Rows.Truncate(0)
	return pipe.emit(Block{Rows: p.block.Rows, Rejects: pipe.csv.strays})
}

// cut returns how much of its buffer a piece keeps.
func (pipe *pipeline) cut(p *piece, array bool) (end int) {
	text := p.buffer[:min(len(p.buffer), p.pieceBytes)]
	switch {
	case p.isFramed():
		end = p.cutFramed(text, pipe.lineEnd)
	case pipe.csv != nil:
		end = cutCSV(text, pipe.lineEnd)
	default:
		end = cutJSON(text, pipe.lineEnd, array)
	}
	if p.bounded = end > 0; !p.bounded {
		return len(text)
	}
	return end
}

func (pipe *pipeline) deliver(p *piece, last bool) error {
	if err := pipe.ctx.Err(); err != nil {
		return err
	}
	if len(pipe.left) > 0 || pipe.skipped > 0 || p.guess != pipe.inArray {
		text, err := pipe.skipOverlong(p.buffer, p.final)
		if pipe.left = append(pipe.left, text...); err != nil || !last && len(pipe.left) < max(pipe.retryAt, 1) {
			return err
		}
		if len(pipe.left) > 2*headBytes { // a huge record
			if err := room.Need(pipe.ctx, steadyBytes+6*int64(len(pipe.left))); err != nil {
				return err
			}
		}
		p.start(pipe.left, pipe.inArray)
	}
	for {
		for i := range p.block.Rejects {
			pipe.place(p, &p.block.Rejects[i])
		}
		pipe.line += p.lines
		if p.stop == stopOverlong && (p.final && !pipe.followed || p.inArray) {
			return pipe.endless()
		}
		if p.count > 0 || len(p.block.Rejects) > 0 {
			if err := pipe.emit(p.block); err != nil {
				return err
			}
		}
		if p.stop != stopFull {
			break
		}
		if err := pipe.ctx.Err(); err != nil {
			return err
		}
		p.read()
	}
	if p.stop == stopOverlong {
		pipe.skipped = MaxRecordBytes
	}
	pipe.inArray, pipe.left = p.inArray, append(pipe.left[:0], p.text[p.used:]...)
	pipe.retryAt = min(2*len(pipe.left), MaxRecordBytes+1)
	return nil
}

// place tells a reject where in the input it stood, and how that was being read.
func (pipe *pipeline) place(p *piece, reject *Reject) {
	if pipe.spelled == "" {
		pipe.spelled = p.keepDialect(pipe.csv).spell()
	}
	if reject.Line += pipe.line; reject.Cause != flawTooLong.cause && len(reject.Raw) > 0 {
		reject.Dialect = pipe.spelled
	}
}

// skipOverlong drops the part of a text that belongs to a line already rejected for its length.
func (pipe *pipeline) skipOverlong(text []byte, final bool) ([]byte, error) {
	if pipe.skipped == 0 {
		return text, nil
	}
	if end := endOfLine(text, 0); end < len(text) {
		pipe.skipped = 0
		return text[end:], nil
	}
	if pipe.skipped += len(text); !pipe.followed && (final || pipe.skipped > MaxLineBytes) {
		return nil, pipe.endless()
	}
	return nil, nil
}

func (pipe *pipeline) endless() error {
	return fault.New(fault.TooLarge, "line %d: a record is longer than %d MiB, and its end cannot be found", pipe.line, MaxRecordBytes>>20).
		WithHint("check the format, and put each record on a line of its own")
}
