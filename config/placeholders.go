package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"uuid"
)

var placeholderName = regexp.MustCompile(`\$\{([\w.-]+)[:}]`)

// referenced returns the relaxed names that the placeholders of other keys read.
func (all sources) referenced() map[string]bool {
	names := map[string]bool{}
	for _, s := range all {
		for _, e := range s.entries {
			key := relax(e.key)
			for _, match := range placeholderName.FindAllStringSubmatch(e.value, -1) {
				if name := relax(match[1]); name != key {
					names[name] = true
				}
			}
		}
	}
	return names
}

// Limits on the placeholders behind one value.
const (
	maxDepth        = 32
	maxPlaceholders = 1000
)

// resolve returns e's value with its placeholders filled.
func (all sources) resolve(e entry) (string, error) {
	if e.flaw != nil {
		return "", e.flaw
	}
	value, err := (&expansion{sources: all}).expand(e.value, 0)
	if err == nil && strings.ContainsRune(value, '\uFFFD') {
		err = errors.New("the value is not valid Unicode: save the file as UTF-8")
	}
	return value, err
}

type expansion struct {
	sources
	count int
}

func (x *expansion) expand(text string, depth int) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		end := outsideBraces(after, '}')
		if !found || end < 0 { // as in Spring, an unclosed placeholder is text
			return out.String() + text, nil
		}
		text = after[end+1:]
		if plain, escaped := strings.CutSuffix(before, `\`); escaped {
			out.WriteString(plain + "${" + after[:end+1])
			continue
		}
		value, err := x.placeholder(after[:end], depth+1)
		if err != nil {
			return "", err
		}
		if out.WriteString(before + value); out.Len() > maxSize {
			return "", errors.New("its placeholders make it larger than the limit of 1 MiB")
		}
	}
}

// placeholder returns the value of "name" or "name:default".
func (x *expansion) placeholder(inner string, depth int) (string, error) {
	if x.count++; depth > maxDepth || x.count > maxPlaceholders {
		return "", fmt.Errorf("its placeholders refer to themselves, or are more than %d deep or %d in all", maxDepth, maxPlaceholders)
	}
	name, fallback := inner, ""
	colon := outsideBraces(inner, ':')
	if colon >= 0 {
		name, fallback = inner[:colon], inner[colon+1:]
	}
	name, err := x.expand(name, depth)
	if err != nil {
		return "", err
	}
	switch e, found := x.find(name); {
	case found && e.flaw != nil:
		return "", e.fail(e.flaw)
	case found:
		return x.expand(e.value, depth)
	case randoms[name] != nil:
		return randoms[name](), nil
	case colon >= 0:
		return x.expand(fallback, depth)
	case !variablePattern.MatchString(name):
		name = "..."
	}
	return "", fmt.Errorf(`${%s} has no value and no default: set it, or write \${ for the text itself`, name)
}

// variablePattern tells the name of a variable or key from part of a password that has "${" in it.
var variablePattern = regexp.MustCompile(`^([A-Z][A-Z0-9_]+|[a-z][\w-]*(\.[\w-]+)+)$`)

// randoms are Spring's random values, which often make a client id.
var randoms = map[string]func() string{
	"random.uuid":  func() string { return uuid.NewV4().String() },
	"random.value": rand.Text,
	"random.int":   func() string { return strconv.Itoa(int(mathrand.Int32())) },
	"random.long":  func() string { return strconv.FormatInt(mathrand.Int64(), 10) },
}

// outsideBraces returns the index of the first c that no pair of braces encloses, or -1.
func outsideBraces(text string, c byte) int {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == c && depth == 0:
			return i
		case text[i] == '{':
			depth++
		case text[i] == '}':
			depth--
		}
	}
	return -1
}
