package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
)

// connectWait bounds the first connection. After that the URL decides how long to keep trying.
const connectWait = 30 * time.Second

// endpoint is a broker, as flags and the environment describe it.
type endpoint struct {
	// side starts the names of the flags and variables: "from-" or "to-" for a bridge, else nothing.
	side                     string
	url, user, ca, cert, key string
	clientID                 string
	// options are those that the command itself needs.
	options []gojms.Option
}

// newEndpoint gives cmd the flags for its one broker.
func newEndpoint(cmd *cobra.Command) *endpoint {
	e := newSide(cmd, "")
	cmd.Flags().StringVarP(&e.url, "url", "u", "", "the broker's `URL` (or GOJMS_URL)")
	return e
}

func newSide(cmd *cobra.Command, side string) *endpoint {
	e, flags := &endpoint{side: side}, cmd.Flags()
	flags.StringVar(&e.user, side+"user", "", fmt.Sprintf("log in as `NAME` (or %s), with the password in %s", e.variable("USER"), e.variable("PASSWORD")))
	flags.StringVar(&e.ca, side+"ca", "", "trust the authorities in this PEM `FILE`, in place of the system's")
	flags.StringVar(&e.cert, side+"cert", "", "show the client certificate in this PEM `FILE`")
	flags.StringVar(&e.key, side+"key", "", "the PEM `FILE` with the certificate's key, if it is separate")
	return e
}

func (e *endpoint) variable(name string) string {
	return "GOJMS_" + strings.ToUpper(strings.ReplaceAll(e.side, "-", "_")) + name
}

// use connects, runs fn, and closes the connection even if the command has been interrupted.
func (e *endpoint) use(cmd *cobra.Command, fn func(context.Context, *jms.Connection) error) error {
	conn, err := e.open(cmd)
	if err != nil {
		return codedError{exitUsage, err}
	}
	ctx := cmd.Context()
	dialling, cancel := context.WithTimeout(ctx, connectWait)
	defer cancel()
	if err = conn.Connect(dialling); err != nil {
		err = codedError{exitUnreachable, err}
	} else {
		err = fn(ctx, conn)
	}
	return cmp.Or(err, conn.Close(context.WithoutCancel(ctx)))
}

func (e *endpoint) open(cmd *cobra.Command) (*jms.Connection, error) {
	address := e.url
	if e.side == "" {
		if address = cmp.Or(address, os.Getenv("GOJMS_URL")); address == "" {
			return nil, errors.New("no broker: give --url or set GOJMS_URL, as in tcp://localhost:61616")
		}
	}
	options := append([]gojms.Option{gojms.WithLogger(newLogger(cmd))}, e.options...)
	if e.clientID != "" {
		options = append(options, gojms.WithClientID(e.clientID))
	}
	u, err := brokerurl.Parse(address)
	if err != nil {
		return nil, err
	}
	ownUser, ownPassword := u.Login() // the URL is more specific than the environment
	user, password := cmp.Or(e.user, ownUser, os.Getenv(e.variable("USER"))), cmp.Or(ownPassword, os.Getenv(e.variable("PASSWORD")))
	switch {
	case user == ownUser && password == ownPassword: // so each broker of a list keeps its own
	case user != "":
		options = append(options, gojms.WithCredentials(user, password))
	default:
		return nil, fmt.Errorf("%s is set, but no user: give --%suser or set %s", e.variable("PASSWORD"), e.side, e.variable("USER"))
	}
	if e.ca+e.cert+e.key != "" {
		config, err := e.tls()
		if err != nil {
			return nil, err
		}
		options = append(options, gojms.WithTLS(config))
	}
	return gojms.Open(address, options...)
}

func (e *endpoint) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if e.ca != "" {
		var err error
		if config.RootCAs, err = readAuthorities(e.ca); err != nil {
			return nil, fmt.Errorf("--%sca: %w", e.side, err)
		}
	}
	if e.cert+e.key != "" {
		pair, err := tls.LoadX509KeyPair(cmp.Or(e.cert, e.key), cmp.Or(e.key, e.cert))
		if err != nil {
			return nil, fmt.Errorf("--%scert and --%[1]skey: %w", e.side, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readAuthorities(file string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// newLogger shows reconnects and flow control, which explain why a command has paused.
func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}
