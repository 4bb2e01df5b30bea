package gojms

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/internal/transport/amqp"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/internal/transport/stomp"
	"github.com/gojms/gojms/jms"
)

func (s *settings) member(m brokerurl.Member) failover.Member {
	member := failover.Member{Address: m.Address, Transport: s.transport(m), Priority: m.Priority}
	if s.List {
		member.Peer = func(url string) (failover.Member, bool) {
			peer, ok := m.Peer(url)
			if !ok {
				return failover.Member{}, false
			}
			return s.member(peer), true
		}
	}
	return member
}

func (s *settings) transport(m brokerurl.Member) jms.Transport {
	m.Dialer = s.dialer
	if m.Secure {
		m.TLS = cmp.Or(s.tls, &tls.Config{})
		if m.AnyHostName {
			m.TLS = forAnyHost(m.TLS)
		}
	}
	switch m.Protocol {
	case socket.STOMP:
		return stomp.New(stomp.Options{Options: m.Options.Options, Host: m.Host})
	case socket.AMQP:
		return amqp.New(amqp.Options{Options: m.Options.Options, VirtualHost: m.VirtualHost})
	default:
		return openwire.New(m.Options)
	}
}

// forAnyHost returns cfg with every check of the broker's certificate but that of its host name.
func forAnyHost(cfg *tls.Config) *tls.Config {
	if cfg.InsecureSkipVerify {
		return cfg
	}
	lax := cfg.Clone()
	lax.InsecureSkipVerify = true // crypto/tls cannot skip the name alone
	lax.VerifyConnection = func(state tls.ConnectionState) (err error) {
		opts := x509.VerifyOptions{Roots: cfg.RootCAs, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			opts.Intermediates.AddCert(cert)
		}
		if state.VerifiedChains, err = state.PeerCertificates[0].Verify(opts); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		if cfg.VerifyConnection != nil {
			return cfg.VerifyConnection(state)
		}
		return nil
	}
	return lax
}
