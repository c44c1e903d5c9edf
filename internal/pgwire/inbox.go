package pgwire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	headerBytes = 5
	// pieceBytes of a long message are read at a time, each within pieceTimeout, since others may be waiting for its room.
	pieceBytes   = 64 << 10
	pieceTimeout = time.Minute
)

// inbox is the message that is being received. Unlike pgproto3.Backend, it takes no memory for a message until
// there is room, and keeps none after.
type inbox struct {
	header, body []byte
	// left counts the bytes of the body that have not been read.
	left int
	// refused says why the body is being skipped.
	refused error
}

// refusedMessage stands for a message for which there was no room.
type refusedMessage struct {
	pgproto3.FrontendMessage
	cause error
}

var errSkipped = errors.New("the message follows one that failed")

// receiveStartup reads a message that has no kind.
func (s *session) receiveStartup() (pgproto3.FrontendMessage, error) {
	var length []byte
	if err := s.fill(&length, 4); err != nil {
		return nil, err
	}
	rest := io.LimitReader(&s.wire, int64(binary.BigEndian.Uint32(length))-4)
	return pgproto3.NewBackend(io.MultiReader(bytes.NewReader(length), rest), nil).ReceiveStartupMessage()
}

// receive waits for a message until ctx ends, which leaves the connection usable. The message is valid until the next.
// The data of a COPY comes in pieces, however it was sent.
func (s *session) receive(ctx context.Context) (pgproto3.FrontendMessage, error) {
	s.patience = ctx
	message, err := s.readMessage(ctx)
	if err == nil {
		return message, nil
	}
	if _, ours := errors.AsType[stateError](err); ctx.Err() == nil || !errors.Is(err, context.Cause(ctx)) {
		if !ours {
			err = refusal(protocolViolation, "%v", err)
		}
		s.end(err)
	}
	return nil, cmp.Or(context.Cause(s.ctx), err)
}

// hasMessage reports whether the next message has come whole.
func (s *session) hasMessage() bool {
	if len(s.inbox.header) > 0 || s.in.Buffered() < headerBytes {
		return false
	}
	header, _ := s.in.Peek(headerBytes) // it is buffered
	return int64(binary.BigEndian.Uint32(header[1:])) < int64(s.in.Buffered())
}

func (s *session) readMessage(ctx context.Context) (pgproto3.FrontendMessage, error) {
	in := &s.inbox
	if len(in.header) < headerBytes {
		if err := s.readHeader(ctx); err != nil {
			return nil, err
		}
	}
	message := messageOfKind(in.header[0])
	if message == nil {
		return nil, refusal(protocolViolation, "unknown message type: %c", in.header[0])
	}
	_, isData := message.(*pgproto3.CopyData)
	for in.left > 0 {
		if err := s.readPiece(ctx, !isData && len(in.body)+in.left > pieceBytes); err != nil {
			return nil, err
		}
		if isData {
			break
		} else if in.refused != nil {
			in.body = in.body[:0]
		}
	}
	body := in.body
	if in.body = body[:0]; cap(body) > 2*pieceBytes {
		in.body = nil
	}
	if in.left == 0 {
		in.header = in.header[:0]
	}
	if in.refused == nil {
		return message, message.Decode(body)
	}
	return refusedMessage{message, in.refused}, nil
}

func (s *session) readHeader(ctx context.Context) error {
	in := &s.inbox
	if err := s.fill(&in.header, headerBytes); err != nil {
		return err
	}
	in.left, in.refused = int(int32(binary.BigEndian.Uint32(in.header[1:])))-4, nil
	switch {
	case in.left < 0:
		return refusal(protocolViolation, "invalid message length: %d", in.left+4)
	case in.left > s.longestMessage:
		return refusal(overLimit, "a message is at most %d bytes, and this one has %d", s.longestMessage, in.left).hint("send many rows with COPY")
	case in.header[0] == 'd':
		return nil
	case s.skipping && in.left > idleBytes:
		in.refused = errSkipped
	case int64(in.left) > s.server.messageBytes:
		in.refused = s.tooLong("a message")
	default:
		in.refused = s.needRoom(ctx, in.left)
	}
	if in.refused == nil {
		in.body = slices.Grow(in.body, in.left)
	}
	return nil
}

func (s *session) readPiece(ctx context.Context, timed bool) error {
	if s.patience = ctx; timed {
		piece, cancel := context.WithTimeoutCause(ctx, pieceTimeout, refusal(connectionFailure, "the rest of a long message did not come"))
		defer cancel()
		s.patience = piece
	}
	in, had := &s.inbox, len(s.inbox.body)
	err := s.fill(&in.body, had+min(in.left, pieceBytes))
	in.left -= len(in.body) - had
	return err
}

// fill reads until a buffer has some length. What it read before a failure stays there.
func (w *wire) fill(buffer *[]byte, length int) error {
	had := len(*buffer)
	grown := slices.Grow(*buffer, length-had)
	n, err := io.ReadFull(w, grown[had:length])
	*buffer = grown[:had+n]
	return err
}

// messageOfKind returns nil for a kind that the protocol lacks.
func messageOfKind(kind byte) pgproto3.FrontendMessage {
	switch kind {
	case 'B':
		return &pgproto3.Bind{}
	case 'C':
		return &pgproto3.Close{}
	case 'D':
		return &pgproto3.Describe{}
	case 'E':
		return &pgproto3.Execute{}
	case 'F':
		return &pgproto3.FunctionCall{}
	case 'H':
		return &pgproto3.Flush{}
	case 'P':
		return &pgproto3.Parse{}
	case 'Q':
		return &pgproto3.Query{}
	case 'S':
		return &pgproto3.Sync{}
	case 'X':
		return &pgproto3.Terminate{}
	case 'c':
		return &pgproto3.CopyDone{}
	case 'd':
		return &pgproto3.CopyData{}
	case 'f':
		return &pgproto3.CopyFail{}
	case 'p':
		return &pgproto3.PasswordMessage{}
	default:
		return nil
	}
}
