// Package docs_test keeps the manual true: its code compiles, and its links lead somewhere.
package docs_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// files returns the contents of the repository's files that have the given extension, by path.
func files(t *testing.T, ext string) map[string]string {
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ext {
			return err
		}
		text, err := os.ReadFile(path)
		found[path] = string(text)
		return err
	}))
	return found
}

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

// A block of Go is a whole file, which must pass go vet, or else lines from the repository's code.
func TestCodeCompiles(t *testing.T) {
	compiled := map[string]bool{}
	for _, source := range files(t, ".go") {
		for line := range strings.Lines(source) {
			compiled[squeeze(line)] = true
		}
	}
	for page, text := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if strings.HasPrefix(block[1], "package ") {
				file := filepath.Join(t.TempDir(), "page.go")
				require.NoError(t, os.WriteFile(file, []byte(block[1]), 0o600))
				out, err := exec.CommandContext(t.Context(), "go", "vet", file).CombinedOutput()
				assert.NoError(t, err, "%s: %s", page, out)
				continue
			}
			for line := range strings.Lines(block[1]) {
				assert.True(t, compiled[squeeze(line)], "%s has a line that is in no Go file: %s", page, line)
			}
		}
	}
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }

var localLink = regexp.MustCompile(`\]\(([^:)#]+)(#[^)]*)?\)`)

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for page, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, page)
		}
		if filepath.Base(filepath.Dir(page)) == "docs" {
			assert.Contains(t, pages[filepath.Join("..", "README.md")], "(docs/"+filepath.Base(page)+")")
		}
	}
}
