package config

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// entry is one key and its value, as they were written.
type entry struct {
	key, value string
	origin     string // a file and line, or "environment"
	// flaw is why the value cannot be trusted. It matters only if the value is used.
	flaw error
}

// fail says where err arose. It leaves out whatever is run into the key, which may be a password.
func (e entry) fail(err error) error {
	return fmt.Errorf("%s: %s: %w", e.origin, keyPattern.FindString(e.key), err)
}

var keyPattern = regexp.MustCompile(`^[\pL\pN._\-\[\]]{0,100}`)

// source is one document of a file, or the environment.
type source struct {
	entries []entry
	// byName finds an entry by its key, and by the relaxed form of that.
	byName map[string]entry
	isEnv  bool
}

// listItem matches a key with an index, in a file or the environment, among the lists that steer loading.
var listItem = regexp.MustCompile(`^(?:(spring\.(?:profiles|config)\..+)\[\d{1,2}\]|(SPRING_(?:PROFILES|CONFIG)_.+?)_\d{1,2}_?)$`)

func (s *source) add(e entry) {
	if s.byName == nil {
		s.byName = map[string]entry{}
	}
	s.entries = append(s.entries, e)
	if item := listItem.FindStringSubmatch(e.key); item != nil { // the whole list is found as a text with commas
		e.key = item[1] + item[2]
		if earlier, ok := s.byName[e.key]; ok {
			e.value, e.flaw = earlier.value+","+e.value, cmp.Or(earlier.flaw, e.flaw)
		}
	}
	s.byName[e.key], s.byName["\x00"+relax(e.key)] = e, e
}

// find relaxes only a key in Spring's canonical form, except in the environment. Otherwise
// "user: ${SPRING_ACTIVEMQ_USER:admin}" would refer to itself.
func (s *source) find(key string) (entry, bool) {
	canonical := key == strings.ToLower(key) && !strings.Contains(key, "_")
	if e, ok := s.byName[key]; ok || !canonical && !s.isEnv {
		return e, ok
	}
	e, ok := s.byName["\x00"+relax(key)]
	return e, ok
}

var separators = strings.NewReplacer(".", "", "-", "", "_", "")

// relax returns what all of Spring's spellings of a name share: broker-url, brokerUrl and BROKER_URL.
func relax(key string) string { return separators.Replace(strings.ToLower(key)) }

func environment(environ []string) *source {
	s := &source{isEnv: true}
	for _, variable := range slices.Sorted(slices.Values(environ)) { // so that the items of a list are in order
		key, value, _ := strings.Cut(variable, "=")
		s.add(entry{key: key, value: value, origin: "environment"})
	}
	return s
}

// sources are in order of precedence, lowest first.
type sources []*source

func (all sources) find(key string) (entry, bool) {
	for _, s := range slices.Backward(all) {
		if e, ok := s.find(key); ok {
			return e, true
		}
	}
	return entry{}, false
}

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
	"random.uuid":  uuid.NewString,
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
