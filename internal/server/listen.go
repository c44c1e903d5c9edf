package server

import (
	"crypto/tls"
	"errors"
	"net"
	"syscall"

	"github.com/freshetdb/freshet/internal/fault"
)

// listeners are those of the two doors. That of Postgres may be nil, and starts its own TLS.
type listeners struct {
	http, postgres net.Listener
	url            string
	tls            *tls.Config
}

func (l listeners) close() (err error) {
	for _, listener := range []net.Listener{l.http, l.postgres} {
		if listener != nil {
			err = errors.Join(err, listener.Close())
		}
	}
	return err
}

func listen(config Config) (l listeners, err error) {
	if config.TLSCert != "" || config.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return l, fault.New(fault.Invalid, "cannot use the certificate: %v", err).WithHint("--tls-cert and --tls-key each name a PEM file")
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{certificate}}
	}
	// Both addresses are checked before either is bound.
	var httpAddress, postgresAddress *net.TCPAddr
	if httpAddress, err = allowedAddress(config, config.Listen, "--listen"); err == nil && config.PGListen != "" {
		postgresAddress, err = allowedAddress(config, config.PGListen, "--pg-listen")
	}
	if err != nil {
		return l, err
	}
	if l.http, err = bind(httpAddress, "--listen"); err != nil {
		return l, err
	}
	if l.url = "http://" + l.http.Addr().String(); l.tls != nil {
		l.http, l.url = tls.NewListener(l.http, l.tls), "https://"+l.http.Addr().String()
	}
	if postgresAddress == nil {
		return l, nil
	}
	l.postgres, err = bind(postgresAddress, "--pg-listen")
	if config.PGOptional && fault.Is(err, fault.Unavailable) {
		config.Logger.Warn("going on without the Postgres protocol, whose address is in use; choose another with --pg-listen", "address", config.PGListen)
	} else if err != nil {
		return l, errors.Join(err, l.close())
	}
	return l, nil
}

func allowedAddress(config Config, hostPort, flag string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", hostPort)
	switch {
	case err != nil:
		return nil, fault.New(fault.Invalid, "cannot listen on %q: %v", hostPort, err).WithHint("%s is HOST:PORT, such as 127.0.0.1:7070", flag)
	case address.IP.IsLoopback():
	case config.AdminToken == "":
		return nil, fault.New(fault.Forbidden, "%q is not a loopback address, and without a token anyone who reaches it could read and erase the data", hostPort).
			WithHint("set --admin-token or FRESHET_ADMIN_TOKEN, or give %s an address on 127.0.0.1", flag)
	case config.TLSCert == "":
		config.Logger.Warn("without --tls-cert and --tls-key, the token and the data cross the network in the clear", "address", hostPort)
	}
	return address, nil
}

func bind(address *net.TCPAddr, flag string) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fault.New(fault.Unavailable, "%s is in use", address).WithHint("stop what listens there, or choose another address with %s", flag)
	case err != nil:
		return nil, err
	}
	return listener, nil
}
