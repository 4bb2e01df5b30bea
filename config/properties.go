package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
)

var (
	// documentBreak is the comment at which Spring starts another document of a properties file.
	documentBreak = regexp.MustCompile(`(?m)^[#!]---[ \t\r]*$`)
	commented     = regexp.MustCompile(`\s#|^#\s`)
	quoted        = regexp.MustCompile(`^(".*"|'.*')$`)
)

func parseProperties(file, text string) (docs sources, _ error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	for _, part := range documentBreak.Split(text, -1) {
		parsed, err := loader.LoadBytes([]byte(part))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		doc := new(source)
		for _, key := range parsed.Keys() {
			if key == "spring" {
				return nil, fmt.Errorf("%s holds YAML: give it the extension .yml", file)
			}
			value, _ := parsed.Get(key)
			e := entry{key: strings.TrimSpace(key), value: strings.TrimSpace(value), origin: file}
			switch {
			case quoted.MatchString(e.value):
				e.flaw = errors.New("in a properties file, quotes are part of the value: remove them, or use the environment if they are meant")
			case commented.MatchString(e.value):
				e.flaw = errors.New("in a properties file, a # comment is part of the value: give it a line of its own, or use the environment if it is meant")
			case mavenValue.MatchString(e.value):
				e.flaw = errMaven
			}
			doc.add(e)
		}
		docs = append(docs, doc)
	}
	return docs, nil
}
