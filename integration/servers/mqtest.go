package servers

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// MQTest is "gojms broker", built from this checkout, in a process of its own. Its schemes are
// tcp and stomp.
type MQTest struct {
	// Disk gives it a data folder.
	Disk bool
}

func (m MQTest) configure(s *Server) error {
	if err := s.listen("tcp"); err != nil {
		return err
	}
	addr := s.Addr("tcp")
	s.addrs["stomp"], s.urls["stomp"] = addr, "stomp://"+addr
	s.script, s.ready = "mqtest", regexp.MustCompile(regexp.QuoteMeta(s.URL("tcp")))
	if !m.Disk {
		s.set("DATA", "")
	}

	root, err := goCommand("list", "-m", "-f", "{{.Dir}}", "github.com/gojms/gojms")
	if err != nil {
		return err
	}
	binary := filepath.Join(s.dir, "gojms")
	s.set("GOJMS", binary)
	_, err = goCommand("build", "-C", root, "-o", binary, "./cmd/gojms")
	return err
}

func goCommand(args ...string) (string, error) {
	out, err := exec.Command("go", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
