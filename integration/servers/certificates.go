package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// Certificates are a throwaway authority, with one certificate for a server on 127.0.0.1 or
// localhost and one for a client.
type Certificates struct {
	// Dir holds ca.pem, server.pem, server.key, client.pem and client.key. For Java it also holds
	// trust.p12, server.p12 and client.p12, whose password is [Password].
	Dir string
	// Roots holds the authority.
	Roots          *x509.CertPool
	Server, Client tls.Certificate
}

// NewCertificates makes a set of certificates and writes them to dir.
func NewCertificates(dir string) (*Certificates, error) {
	c := &Certificates{Dir: dir, Roots: x509.NewCertPool()}
	ca, err := c.issue("ca", nil, &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	c.Roots.AddCert(ca.Leaf)
	c.Server, err = c.issue("server", &ca, &x509.Certificate{
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	})
	if err != nil {
		return nil, err
	}
	if c.Client, err = c.issue("client", &ca, &x509.Certificate{}); err != nil {
		return nil, err
	}
	trust, err := pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{ca.Leaf}, Password)
	if err != nil {
		return nil, err
	}
	return c, c.write("trust.p12", trust)
}

// ClientConfig returns a new configuration that trusts the server and presents the client's
// certificate.
func (c *Certificates) ClientConfig() *tls.Config {
	return &tls.Config{RootCAs: c.Roots, Certificates: []tls.Certificate{c.Client}}
}

// issue signs template with the key of ca, or with its own if ca is nil, and writes its files.
func (c *Certificates) issue(name string, ca *tls.Certificate, template *x509.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template.Subject = pkix.Name{CommonName: "gojms test " + name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 7)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return tls.Certificate{}, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	cert, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return tls.Certificate{}, err
	}
	store, err := pkcs12.Modern2023.Encode(key, cert.Leaf, nil, Password)
	if err != nil {
		return tls.Certificate{}, err
	}
	return cert, errors.Join(c.write(name+".pem", certPEM), c.write(name+".key", keyPEM), c.write(name+".p12", store))
}

func (c *Certificates) write(name string, data []byte) error {
	return os.WriteFile(filepath.Join(c.Dir, name), data, 0o600)
}
