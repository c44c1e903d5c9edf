package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Limits on a message, before and after signing in.
const (
	mostStartupBytes = 10_000
	mostMessageBytes = 64 << 20
)

// greet returns the client's startup message, or nil if it came to cancel another's statement.
func (s *session) greet(ctx context.Context) (*pgproto3.StartupMessage, error) {
	s.patience = ctx
	secure := false
	for range 3 { // a client may ask for each of two kinds of encryption first
		message, err := s.receiveStartup()
		if err != nil {
			return nil, cmp.Or[error](context.Cause(ctx), refusal(protocolViolation, "%v", err).hint("this port speaks version 3 of the Postgres protocol"))
		}
		_, wantsTLS := message.(*pgproto3.SSLRequest)
		switch m := message.(type) {
		case *pgproto3.CancelRequest:
			s.server.cancel(m)
			return nil, nil
		case *pgproto3.StartupMessage:
			if s.server.TLS != nil && !secure {
				return nil, refusal(needsTLS, "this server takes only connections with TLS").hint("connect with sslmode=require")
			}
			return m, nil
		}
		if !wantsTLS || secure || s.server.TLS == nil {
			s.out = append(s.out, 'N')
			continue
		}
		s.out = append(s.out, 'S')
		if err := s.flush(); err != nil {
			return nil, err
		}
		encrypted := tls.Server(s.conn, s.server.TLS)
		if err := encrypted.HandshakeContext(ctx); err != nil {
			return nil, errGone
		}
		s.attach(encrypted)
		secure = true
	}
	return nil, refusal(protocolViolation, "expected a startup message")
}

// askToken returns the password, if the server wants one. A client sends none unasked, and most fail if they are asked and
// have none; so an open server asks only a user who is named after a token.
func (s *session) askToken(ctx context.Context, user string) (string, error) {
	if !s.engine.NeedsToken() && !s.engine.HasToken(user) {
		return "", nil
	}
	s.send(&pgproto3.AuthenticationCleartextPassword{})
	message, err := s.receive(ctx)
	if password, ok := message.(*pgproto3.PasswordMessage); ok {
		return password.Password, nil
	}
	return "", cmp.Or[error](err, refusal(protocolViolation, "expected a password"))
}

// negotiate tells a client that none of its extensions to the protocol is known.
func (s *session) negotiate(startup *pgproto3.StartupMessage) {
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		s.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: startup.ProtocolVersion, UnrecognizedOptions: unknown})
	}
}

// welcome ends the startup of a client that has signed in.
func (s *session) welcome(startup *pgproto3.StartupMessage) error {
	if err := s.settings.start(startup.Parameters); err != nil {
		return err
	}
	if s.key = make([]byte, 32); startup.ProtocolVersion == pgproto3.ProtocolVersion30 {
		s.key = s.key[:4]
	}
	_, _ = rand.Read(s.key) // it never fails
	if err := s.server.admit(s); err != nil {
		return err
	}
	s.longestMessage = mostMessageBytes
	s.send(&pgproto3.AuthenticationOk{})
	s.send(&pgproto3.BackendKeyData{ProcessID: s.id, SecretKey: s.key})
	s.ready()
	return nil
}
