package servers

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

const (
	logName      = "log"
	startTimeout = 3 * time.Minute
)

// watchdog runs a command beside a subshell that reads a pipe from this process. The pipe ends
// only if this process dies first. The subshell then kills its process group, having left a job
// outside the group to remove the folder.
const watchdog = `dir=$1; shift
(read -r <&3; set -m; (sleep 1; rm -rf "$dir") & kill -KILL 0) &
exec "$@" 3<&-`

// A process is one run of a server, in a process group of its own.
type process struct {
	cmd      *exec.Cmd
	log      string
	lifeline *os.File
	exited   chan struct{}
}

func startProcess(server *exec.Cmd, dir string) (*process, error) {
	log, err := os.Create(filepath.Join(dir, logName))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()

	cmd := exec.Command("bash", append([]string{"-c", watchdog, "watchdog", dir}, server.Args...)...)
	cmd.Dir, cmd.Env = server.Dir, server.Env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{watched}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // await reports the status from ProcessState
	}()
	return p, nil
}

// await waits until the process has logged line.
func (p *process) await(line *regexp.Regexp) error {
	timeout := time.After(startTimeout)
	for poll := time.Tick(20 * time.Millisecond); ; {
		log, err := os.ReadFile(p.log)
		if err != nil || line.Match(log) {
			return err
		}
		select {
		case <-poll:
		case <-p.exited:
			return fmt.Errorf("ended while starting: %s", p.cmd.ProcessState)
		case <-timeout:
			return fmt.Errorf("did not log %q within %s", line, startTimeout)
		}
	}
}

// stop ends the process with signal, then kills what is left of its group. Signalling fails
// only when there is nothing left to signal.
func (p *process) stop(signal syscall.Signal) {
	if signal != syscall.SIGKILL {
		_ = p.cmd.Process.Signal(signal)
		<-p.exited
	}
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	<-p.exited
	p.lifeline.Close()
}

// reservePort finds a free TCP port that stays free while its server is down. It lies below the
// range from which the system numbers outgoing connections, and other users of this package pass
// it over for as long as the reservation, the UDP port of the same number, is open.
func reservePort() (port int, reservation io.Closer, err error) {
	for range 100 {
		port = 20000 + rand.IntN(12000)
		udp, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			continue
		}
		if tcp, err := net.Listen("tcp", loopback(port)); err == nil {
			return port, udp, tcp.Close()
		}
		udp.Close()
	}
	return 0, nil, errors.New("no free port on loopback")
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
