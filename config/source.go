package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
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
