// Package tcp listens for lines of text. It has no position, so a crash loses what was received and not yet committed.
package tcp

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/source"
)

// lastWords is how long a source that is stopping may take to store what it has received.
const lastWords = 10 * time.Second

type tcpSource struct {
	address     string
	connections int64
	format      decode.Options
}

// Connector makes sources that listen only on loopback, unless the server may be reached from elsewhere too.
func Connector(remote bool) source.Connector {
	return func(settings *connector.Settings, _ connector.Folder) source.Source {
		s := &tcpSource{}
		address, err := addressOf(settings.Required("listen", "'127.0.0.1:5140'"), remote)
		settings.Fail("listen", err)
		s.address, s.connections, s.format = address, settings.Count("connections", 256, 10_000), source.Format(settings)
		if !s.format.IsText() {
			settings.Fail("format", fault.New(fault.Invalid, "a tcp source reads lines of text").WithHint("format is json, csv, logfmt, combined or regex"))
		}
		return s
	}
}

func addressOf(listen string, remote bool) (string, error) {
	host, port, _ := net.SplitHostPort(listen)
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, wrongHost := netip.ParseAddr(host)
	switch number, wrongPort := strconv.ParseUint(port, 10, 16); {
	case wrongPort != nil || number == 0 || wrongHost != nil && host != "":
		return "", fault.New(fault.Invalid, "cannot listen on %.80q", listen).WithHint("listen is an IP address and a port, such as '127.0.0.1:5140'")
	case !remote && !ip.IsLoopback():
		return "", fault.New(fault.Forbidden, "%q is not a loopback address, and a server without a token listens on no other", listen).
			WithHint("listen on 127.0.0.1, or start the server with --admin-token")
	}
	return net.JoinHostPort(host, port), nil
}

// Run implements source.Source.
func (s *tcpSource) Run(ctx context.Context, in *source.Intake) error {
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		return err
	}
	in.SetLag(0)
	in.Working()
	listening, stop := context.WithCancel(ctx)
	defer stop()
	storing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, giveUp) })()

	arrivals := make(chan arrival, 64)
	go s.accept(listening, listener, in.Status, arrivals)
	err = (&batcher{in: in, format: s.format, room: in.NewRoom(), open: map[*sender]bool{}}).run(storing, arrivals)
	stop()
	for range arrivals { // until every connection has closed
	}
	return err
}
