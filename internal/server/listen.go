package server

import (
	"crypto/tls"
	"errors"
	"net"
	"syscall"

	"github.com/freshetdb/freshet/internal/fault"
)

func listen(config Config) (listener net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return nil, "", fault.New(fault.Invalid, "cannot listen on %q: %v", config.Listen, err).
			WithHint("an address is HOST:PORT, such as 127.0.0.1:7070")
	}
	exposed, secure := !address.IP.IsLoopback(), config.TLSCert != "" || config.TLSKey != ""
	if exposed && config.AdminToken == "" {
		return nil, "", fault.New(fault.Forbidden, "%q is not a loopback address, and without a token anyone who reaches it could read and erase the data", config.Listen).
			WithHint("set --admin-token or FRESHET_ADMIN_TOKEN, or listen on 127.0.0.1")
	}
	var certificate tls.Certificate
	if secure {
		if certificate, err = tls.LoadX509KeyPair(config.TLSCert, config.TLSKey); err != nil {
			return nil, "", fault.New(fault.Invalid, "cannot use the certificate: %v", err).
				WithHint("--tls-cert and --tls-key each name a PEM file")
		}
	} else if exposed {
		config.Logger.Warn("without --tls-cert and --tls-key, the token and the data cross the network in the clear")
	}

	listener, err = net.ListenTCP("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, "", fault.New(fault.Unavailable, "%s is in use", address).WithHint("stop what listens there, or choose another address with --listen")
	case err != nil:
		return nil, "", err
	case secure:
		return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + listener.Addr().String(), nil
	default:
		return listener, "http://" + listener.Addr().String(), nil
	}
}
