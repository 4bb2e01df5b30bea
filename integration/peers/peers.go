// Package peers runs other people's clients beside gojms: ActiveMQ's Java client, Spring JMS and
// stomp.py, all from Debian's packages.
//
// A peer is a process that reads one JSON request per line and writes one JSON answer per line.
// It exits when its input ends, so it never outlives its parent.
package peers

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var (
	//go:embed java/*.java
	javaSources embed.FS
	//go:embed python/peer.py
	pythonSource string
)

var jars = []string{
	"activemq-client", "hawtbuf", "geronimo-jms_1.1_spec", "geronimo-j2ee-management-1.1-spec",
	"commons-logging", "slf4j-api", "slf4j-nop",
	"jackson-annotations", "jackson-core", "jackson-databind",
	"spring3-aop", "spring3-beans", "spring3-context", "spring3-core", "spring3-expression",
	"spring3-jms", "spring3-messaging", "spring3-transaction",
}

// QuickStart are the JVM flags for a peer that does little work.
var QuickStart = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// A Peer is a running program. It is safe for concurrent use, and takes one call at a time.
type Peer struct {
	cmd *exec.Cmd
	dir string // its classes, if it has any

	mu       sync.Mutex
	requests io.WriteCloser
	answers  *json.Decoder
}

// Java compiles and starts the Java peer. Its operations are listed in java/Peer.java.
func Java(jvmFlags ...string) (*Peer, error) {
	dir, err := os.MkdirTemp("", "gojms-java-")
	if err != nil {
		return nil, err
	}
	classpath := dir + ":/usr/share/java/" + strings.Join(jars, ".jar:/usr/share/java/") + ".jar"
	if err := compile(dir, classpath); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	cmd := exec.Command("java", jvmFlags...)
	cmd.Args = append(cmd.Args,
		// Left to choose, Spring finds an unconfigured log4j, and spends time on debug lines that go nowhere.
		"-Dorg.apache.commons.logging.Log=org.apache.commons.logging.impl.SimpleLog",
		"-Dorg.apache.commons.logging.simplelog.defaultlog=warn",
		"-cp", classpath, "Peer")
	return start(cmd, dir)
}

func compile(dir, classpath string) error {
	if err := os.CopyFS(dir, javaSources); err != nil {
		return err
	}
	sources, err := fs.Glob(javaSources, "java/*.java")
	if err != nil {
		return err
	}
	javac := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-cp", classpath, "-d", dir)
	for _, source := range sources {
		javac.Args = append(javac.Args, filepath.Join(dir, source))
	}
	if out, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w\n%s", err, out)
	}
	return nil
}

// Python starts the stomp.py peer. Its operations are the marked functions of python/peer.py.
func Python() (*Peer, error) {
	// Debian's modules are installed for Debian's interpreter, which may not be first on the PATH.
	return Command("/usr/bin/python3", "-c", pythonSource)
}

// Command starts any program that behaves as a peer.
func Command(name string, args ...string) (*Peer, error) {
	return start(exec.Command(name, args...), "")
}

func start(cmd *exec.Cmd, dir string) (*Peer, error) {
	cmd.Stderr = os.Stderr
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Peer{cmd: cmd, dir: dir, requests: requests, answers: json.NewDecoder(answers)}, nil
}

// Call runs one operation, and decodes its result into result unless that is nil. If ctx ends
// first, the peer ends too.
func (p *Peer) Call(ctx context.Context, op string, args, result any) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer context.AfterFunc(ctx, func() { p.requests.Close() })()

	answer := struct {
		Result any
		Error  string
	}{Result: result}
	err := json.NewEncoder(p.requests).Encode(map[string]any{"op": op, "args": args})
	if err == nil {
		err = p.answers.Decode(&answer)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", op, errors.Join(ctx.Err(), err))
	}
	if answer.Error != "" {
		return fmt.Errorf("%s: %s", op, answer.Error)
	}
	return nil
}

// Close ends the peer.
func (p *Peer) Close() error {
	p.requests.Close()
	return errors.Join(p.cmd.Wait(), os.RemoveAll(p.dir))
}
