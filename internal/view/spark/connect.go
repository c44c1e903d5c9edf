// Package spark runs `freshet task` on a Spark cluster. It knows nothing of what a task means.
package spark

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/internal/fault"
)

const (
	defaultPort = "15002"
	service     = "/spark.connect.SparkConnectService/"
	// answerWithin bounds a connection's start, and the calls that run nothing.
	answerWithin = 10 * time.Second
)

// The fields that are used, from Spark's base.proto and relations.proto. Its own client would add gRPC, Arrow and
// every message of the protocol to each build.
const (
	requestSession, requestUser, requestPlan = 1, 2, 3
	userID, planRoot, relationSQL, sqlQuery  = 1, 1, 10, 1
	responseBatch, batchRows                 = 2, 1
)

// Server is a Spark Connect server. It is safe for concurrent use.
type Server struct {
	url         url.URL
	user, token string
	client      *http.Client
}

// Open reads sc://HOST:PORT/;use_ssl=true;token=TOKEN;user_id=NAME. It sends no request.
func Open(address string) (*Server, error) {
	// The address may hold a token, so no message repeats it.
	invalid := fault.New(fault.Invalid, "the address of Spark cannot be read").
		WithHint("it looks like sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN;user_id=NAME")
	place, options, _ := strings.Cut(address, ";")
	parsed, err := url.Parse(place)
	if err != nil || parsed.Scheme != "sc" || parsed.Hostname() == "" || strings.TrimSuffix(place, "/") != "sc://"+parsed.Host {
		return nil, invalid
	}
	s := &Server{url: url.URL{Scheme: "http", Host: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))}, user: "freshet"}
	for _, option := range strings.FieldsFunc(options, func(r rune) bool { return r == ';' }) {
		name, value, _ := strings.Cut(option, "=")
		switch value, err := url.PathUnescape(value); {
		case err != nil:
			return nil, invalid
		case name == "token":
			s.token = value
		case name == "user_id":
			s.user = value
		case name == "use_ssl" && strings.EqualFold(value, "true"):
			s.url.Scheme = "https"
		case name != "use_ssl" || !strings.EqualFold(value, "false"):
			return nil, invalid
		}
	}
	if host := parsed.Hostname(); s.token != "" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		s.url.Scheme = "https" // as in Spark's own clients
	}
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	s.client = &http.Client{Transport: &http.Transport{
		Protocols: &protocols, DialContext: (&net.Dialer{Timeout: answerWithin}).DialContext, IdleConnTimeout: time.Minute,
	}}
	return s, nil
}

// String is the address, less its options.
func (s *Server) String() string { return "sc://" + s.url.Host }

// Ping fails unless the server answers.
func (s *Server) Ping(ctx context.Context) error { return s.release(ctx, s.newSession()) }

// Execute runs a statement, and counts its rows as they come, which is in the order of their partitions.
// Nothing of it is left to start when Execute returns.
func (s *Server) Execute(ctx context.Context, sql string, rows func(count int)) error {
	session := s.newSession()
	// Ending the session is what cancels its job. Spark ends a forgotten one in time.
	defer func() { _ = s.release(context.WithoutCancel(ctx), session) }()
	plan := nested([]byte(sql), requestPlan, planRoot, relationSQL, sqlQuery)
	return s.call(ctx, "ExecutePlan", append(plan, session...), func(response []byte) {
		if count, size := protowire.ConsumeVarint(field(field(response, responseBatch), batchRows)); size > 0 {
			rows(int(count))
		}
	})
}

// newSession returns the fields that every request of a session has.
func (s *Server) newSession() []byte {
	return append(nested([]byte(uuid.NewString()), requestSession), nested([]byte(s.user), requestUser, userID)...)
}

func (s *Server) release(ctx context.Context, session []byte) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return s.call(ctx, "ReleaseSession", session, func([]byte) {})
}

func (s *Server) call(ctx context.Context, method string, message []byte, each func(response []byte)) error {
	request := connect.NewRequest(&message)
	if s.token != "" {
		request.Header().Set("Authorization", "Bearer "+s.token)
	}
	client := connect.NewClient[[]byte, []byte](s.client, s.url.String()+service+method, connect.WithGRPC(), connect.WithCodec(encoded{}))
	responses, err := client.CallServerStream(ctx, request)
	if err != nil {
		return err
	}
	defer responses.Close()
	for responses.Receive() {
		each(*responses.Msg())
	}
	return responses.Err()
}

// nested puts a value in a field, that in another, and so on. The outermost comes first.
func nested(value []byte, path ...protowire.Number) []byte {
	if len(path) == 0 {
		return value
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, path[0], protowire.BytesType), nested(value, path[1:]...))
}

// field returns the bytes of a message's field, or nil.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == wanted {
			value := message[protowire.SizeTag(number):size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			return value
		}
		message = message[size:]
	}
}

// encoded is the connect.Codec of messages that are bytes already.
type encoded struct{}

func (encoded) Name() string { return "proto" }

func (encoded) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (encoded) Unmarshal(data []byte, message any) error {
	into, isBytes := message.(*[]byte)
	if !isBytes {
		return proto.Unmarshal(data, message.(proto.Message)) // an error's details
	}
	*into = append((*into)[:0], data...)
	return nil
}
