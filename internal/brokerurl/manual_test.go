package brokerurl

import (
	stdflag "flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = stdflag.Bool("update", false, "rewrite the option tables in docs/urls.md")

func TestTheManualListsEveryOption(t *testing.T) {
	const path, marker = "../../docs/urls.md", "<!-- The rest is written by: go test ./internal/brokerurl -update -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	prose, tables, found := strings.Cut(string(page), marker)
	require.True(t, found)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(prose+marker+optionTables()), 0o644))
		return
	}
	assert.Equal(t, optionTables(), tables, "run this test with -update")
	for name := range schemes {
		assert.Contains(t, prose, "`"+name+"`")
	}
}

func optionTables() string {
	var tables, refusals strings.Builder
	for _, g := range groups {
		fmt.Fprintf(&tables, "\n### %s\n\n| Option | Default | Meaning |\n|---|---|---|\n", g.title)
		var ignored []string
		for _, o := range g.options {
			switch {
			case o.refusal != "":
				fmt.Fprintf(&refusals, "| %s | %s. |\n", codeList(o.names), strings.ToUpper(o.refusal[:1])+o.refusal[1:])
			case o.meaning == "":
				ignored = append(ignored, o.names...)
			default:
				fmt.Fprintf(&tables, "| %s | %s | %s |\n", codeList(o.names), o.byDefault, o.meaning)
			}
		}
		fmt.Fprintf(&tables, "\nAccepted, with no effect: %s.\n", codeList(ignored))
	}
	return tables.String() + "\n### Refused\n\n| Option | Instead |\n|---|---|\n" + refusals.String()
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }
