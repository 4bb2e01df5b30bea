package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/console"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// brokerFlags are the flags of "gojms broker".
type brokerFlags struct {
	listen, data, console string
	prioritized, logins   []string
	cert, key, clientCA   string
}

// brokerSettings are what those flags come to.
type brokerSettings struct {
	options []mqtest.Option
	console console.Config // without an address if there is to be none
}

func (f *brokerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:61616", "`HOST:PORT` to serve on; port 0 picks a free one, host 0.0.0.0 lets other machines in")
	flags.StringVar(&f.data, "data", "", "keep persistent messages in folder `DIR`, not only in memory")
	flags.StringArrayVar(&f.prioritized, "prioritized", nil, "deliver by priority on the queues that match `PATTERN` (repeatable)")
	flags.StringVar(&f.console, "console", "", "serve the web console on `HOST:PORT`")
	flags.StringArrayVar(&f.logins, "login", nil, "require a login as `USER[:PASSWORD]`; the default password is $GOJMS_PASSWORD (repeatable)")
	flags.StringVar(&f.cert, "tls-cert", "", "require TLS, with the certificate in PEM `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "PEM `FILE` with the certificate's key, if that is in a file of its own")
	flags.StringVar(&f.clientCA, "tls-client-ca", "", "require client certificates from the authorities in PEM `FILE`")
	_ = cmd.MarkFlagDirname("data") // fails only for an unknown flag
}

func (f *brokerFlags) settings() (s brokerSettings, err error) {
	listen, err := listenAddress("--listen", f.listen)
	if err != nil {
		return s, err
	}
	if f.console != "" {
		if s.console.Address, err = listenAddress("--console", f.console); err != nil {
			return s, err
		}
	}
	if s.console.TLS, err = f.tlsConfig(); err != nil {
		return s, err
	}
	s.options = []mqtest.Option{mqtest.WithListen(listen), mqtest.WithDataDir(f.data), mqtest.WithTLS(s.console.TLS)}
	for _, text := range f.prioritized {
		pattern, err := jms.ParseDestination(text)
		if err != nil {
			return s, fmt.Errorf("--prioritized: %w", err)
		}
		s.options = append(s.options, mqtest.WithPolicy(pattern, mqtest.Policy{Prioritized: true}))
	}
	s.console.Logins = map[string]string{}
	for _, login := range f.logins {
		user, password, _ := strings.Cut(login, ":")
		if password = cmp.Or(password, os.Getenv("GOJMS_PASSWORD")); user == "" || password == "" {
			return s, errors.New("--login needs USER:PASSWORD, or USER with the password in GOJMS_PASSWORD")
		}
		s.console.Logins[user] = password
		s.options = append(s.options, mqtest.WithLogin(user, password))
	}
	return s, nil
}

// listenAddress reads HOST:PORT, a port alone, or a plain URL. A missing host is loopback.
func listenAddress(flag, text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimSpace(text), "/")
	for _, scheme := range []string{"tcp://", "stomp://", "http://"} {
		address = strings.TrimPrefix(address, scheme)
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%s needs HOST:PORT, such as 127.0.0.1:8161 or [::1]:61616, not %q", flag, text)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// tlsConfig returns nil for plain text.
func (f *brokerFlags) tlsConfig() (config *tls.Config, err error) {
	if f.cert == "" {
		if f.key != "" || f.clientCA != "" {
			err = errors.New("--tls-key and --tls-client-ca need --tls-cert")
		}
		return nil, err
	}
	cert, err := tls.LoadX509KeyPair(f.cert, cmp.Or(f.key, f.cert))
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	config = &tls.Config{Certificates: []tls.Certificate{cert}}
	if f.clientCA == "" {
		return config, nil
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	if config.ClientCAs, err = readAuthorities(f.clientCA); err != nil {
		return nil, fmt.Errorf("--tls-client-ca: %w", err)
	}
	return config, nil
}
