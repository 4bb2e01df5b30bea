package release_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/mqtest"
)

const module = "github.com/gojms/gojms"

func run(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", name, args, out)
	return string(out)
}

// publish commits the working tree to a new repository, and has git find the module there.
func publish(t *testing.T) {
	repository := t.TempDir()
	run(t, repository, "git", "init", "--quiet", "--bare")
	git := []string{"--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run(t, "../..", "git", append(git, "add", "--all")...)
	run(t, "../..", "git", append(git, "commit", "--quiet", "--message", "Publish")...)
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url.file://"+repository+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", "https://"+module)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GONOPROXY", module)
	t.Setenv("GONOSUMDB", module+","+strings.TrimSpace(run(t, ".", "go", "env", "GONOSUMDB")))
}

func TestAnotherModuleRunsTheREADMEAndInstallsTheCommand(t *testing.T) {
	publish(t)
	broker := mqtest.Start(t)
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindStringSubmatch(string(readme))[1]
	require.Contains(t, program, "tcp://localhost:61616")

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(strings.ReplaceAll(program, "tcp://localhost:61616", broker.URL())), 0o600))
	run(t, dir, "go", "mod", "init", "example.com/shop")
	run(t, dir, "go", "get", module+"@latest")
	run(t, dir, "go", "build", "-o", "shop")
	t.Setenv("GOBIN", dir)
	run(t, dir, "go", "install", module+"/cmd/gojms@latest")

	shop := exec.CommandContext(t.Context(), filepath.Join(dir, "shop"))
	out, err := shop.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, shop.Start())
	t.Cleanup(func() { _ = shop.Wait() }) // the end of the context has killed it
	lines := bufio.NewScanner(out)
	require.True(t, lines.Scan())
	assert.Equal(t, "cooking pizza", lines.Text())

	run(t, dir, filepath.Join(dir, "gojms"), "send", "--url", broker.URL(), "orders", `{"Item": "soup"}`)
	require.True(t, lines.Scan())
	assert.Equal(t, "cooking soup", lines.Text())
}
