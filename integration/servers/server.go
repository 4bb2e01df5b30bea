// Package servers runs real brokers and databases for tests and benchmarks, from Debian's
// packages (scripts/install), on free loopback ports and in temporary folders. Each dies with
// the process that started it, however that ends.
//
//	func TestMain(m *testing.M) { servers.Main(m) }
//
//	func TestSend(t *testing.T) {
//		url := servers.Shared(t, servers.ActiveMQ{}).URL("tcp")
//		...
//	}
package servers

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

//go:embed scripts
var scripts embed.FS

// A Spec is a kind of server with its settings: [ActiveMQ], [RabbitMQ], [MQTest], [PostgreSQL],
// [MariaDB] or [Redis].
type Spec interface {
	configure(s *Server) error
}

// A Server is one server, which keeps its ports and its data when it is killed and started again.
// Kill, Start, Restart and Close are for one goroutine at a time.
type Server struct {
	script string         // its name under scripts/
	env    []string       // the script's settings
	ready  *regexp.Regexp // what it logs once it serves
	quit   syscall.Signal // what ends it for good

	dir   string
	addrs map[string]string // by scheme
	urls  map[string]string // by scheme
	ports []io.Closer
	certs *Certificates
	proc  *process
}

// Launch starts a server and waits until it serves. The caller closes it; tests use [Start].
func Launch(spec Spec) (*Server, error) {
	s, err := newServer(spec)
	if err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newServer(spec Spec) (*Server, error) {
	dir, err := os.MkdirTemp("", "gojms-server-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, quit: syscall.SIGKILL, addrs: map[string]string{}, urls: map[string]string{}}
	s.set("DATA", s.dataDir())
	s.set("CERTS", "")
	// A server that gives up root must still reach its folder.
	if err := errors.Join(os.Chmod(dir, 0o711), spec.configure(s)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// URL returns the URL of the port that speaks scheme. It panics if the server has no such port.
func (s *Server) URL(scheme string) string { return lookup(s.urls, scheme) }

// Addr returns the host:port that speaks scheme. It panics if the server has no such port.
func (s *Server) Addr(scheme string) string { return lookup(s.addrs, scheme) }

func lookup(byScheme map[string]string, scheme string) string {
	v, ok := byScheme[scheme]
	if !ok {
		panic(fmt.Sprintf("the server has no %s port, only %s", scheme, slices.Sorted(maps.Keys(byScheme))))
	}
	return v
}

// Certificates returns the server's certificates, or nil if it was started without TLS.
func (s *Server) Certificates() *Certificates { return s.certs }

// Start starts a server that was killed, and waits until it serves.
func (s *Server) Start() error { return s.start(s.ready) }

func (s *Server) start(until *regexp.Regexp) error {
	if s.proc != nil {
		return fmt.Errorf("%s is already running", s.script)
	}
	cmd, err := s.command()
	if err != nil {
		return err
	}
	if s.proc, err = startProcess(cmd, s.dir); err != nil {
		return fmt.Errorf("start %s: %w", s.script, err)
	}
	return s.await(until)
}

func (s *Server) await(line *regexp.Regexp) error {
	if err := s.proc.await(line); err != nil {
		return fmt.Errorf("%s (has servers/scripts/install been run?): %w\n%s", s.script, err, s.Log())
	}
	return nil
}

// Kill ends the server with SIGKILL, and returns once it is gone.
func (s *Server) Kill() { s.stop(syscall.SIGKILL) }

func (s *Server) stop(signal syscall.Signal) {
	if s.proc != nil {
		s.proc.stop(signal)
		s.proc = nil
	}
}

// Restart is Kill, then Start.
func (s *Server) Restart() error {
	s.Kill()
	return s.Start()
}

// Control runs rabbitmqctl on a RabbitMQ server and returns its output.
func (s *Server) Control(args ...string) (string, error) {
	if s.script != "rabbitmq" {
		return "", errors.New("only a RabbitMQ that this package started has a control command")
	}
	cmd, err := s.command(args...)
	if err != nil {
		return "", err
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("rabbitmqctl %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), nil
}

// Log returns the last lines that the server has printed since its latest start.
func (s *Server) Log() string {
	const keep = 60
	log, err := os.ReadFile(filepath.Join(s.dir, logName))
	if err != nil {
		return err.Error()
	}
	lines := slices.Collect(strings.Lines(string(log)))
	return strings.Join(lines[max(0, len(lines)-keep):], "")
}

// Close ends the server and removes its data.
func (s *Server) Close() error {
	s.stop(s.quit)
	for _, port := range s.ports {
		port.Close()
	}
	return os.RemoveAll(s.dir)
}

func (s *Server) command(args ...string) (*exec.Cmd, error) {
	source, err := scripts.ReadFile("scripts/" + s.script)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("bash", append([]string{"-c", string(source), s.script}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), s.env...)
	return cmd, nil
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

// set gives the script a setting. The last value of a name counts.
func (s *Server) set(name string, value any) {
	s.env = append(s.env, fmt.Sprint(name, "=", value))
}

// listen finds a port for each scheme, and passes it to the script as PORT_<SCHEME>.
func (s *Server) listen(schemes ...string) error {
	for _, scheme := range schemes {
		port, reservation, err := reservePort()
		if err != nil {
			return err
		}
		s.ports = append(s.ports, reservation)
		s.addrs[scheme] = loopback(port)
		s.urls[scheme] = scheme + "://" + loopback(port)
		s.set("PORT_"+strings.ToUpper(strings.ReplaceAll(scheme, "+", "_")), port)
	}
	return nil
}

// useTLS makes the server's certificates and passes their folder to the script.
func (s *Server) useTLS() (err error) {
	s.set("CERTS", s.dir)
	s.certs, err = NewCertificates(s.dir)
	return err
}
