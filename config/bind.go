package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gojms/gojms/internal/suggest"
)

// maxErrors bounds the mistakes that one Load reports.
const maxErrors = 20

// bind makes a Config of the sources that apply.
func bind(all sources) (Config, error) {
	chosen, errs := all.choose()
	if e, _ := all.find("spring.config.import"); e.value != "" {
		errs = append(errs, e.fail(errors.New("imports are not followed: pass the files to Load, and set SPRING_CONFIG_IMPORT to nothing")))
	}
	var cfg Config
	for _, s := range settings {
		e, ok := chosen[s.name]
		switch {
		case !ok:
		case s.set == nil:
			cfg.Ignored = append(cfg.Ignored, s.name)
		default:
			value, err := all.resolve(e)
			if s.name != passwordKey {
				value = strings.TrimSpace(value)
			}
			if err == nil && (value != "" || s.name == urlKey) { // an empty URL must not mean localhost
				err = s.set(&cfg, value)
			}
			if err != nil {
				errs = append(errs, e.fail(err))
			}
		}
	}
	return cfg, errors.Join(errs...)
}

// choose returns the entry that counts for each setting, and what is wrong with the keys.
func (all sources) choose() (chosen map[string]entry, errs []error) {
	chosen = map[string]entry{}
	referenced := all.referenced()
	for _, src := range all {
		seen := map[string]entry{}
		for _, e := range src.entries {
			name, err := identify(e)
			if err != nil && referenced[relax(e.key)] {
				continue // the team's own, as in "user: ${SPRING_ACTIVEMQ_USERNAME}"
			}
			if first, twice := seen[name]; twice && first.value != e.value {
				err = e.fail(fmt.Errorf("it is also set to another value, as %s (%s)", first.key, first.origin))
			}
			if err != nil {
				if errs = append(errs, err); len(errs) == maxErrors {
					return chosen, errs
				}
			} else if name != "" {
				seen[name], chosen[name] = e, e
			}
		}
	}
	return chosen, errs
}

var (
	// keyParts splits a key into its subsystem and the rest, without any index into a list.
	keyParts = regexp.MustCompile(`(?is)^(\w{5,7}?)[._](active[-_]mq|[^._]*)[._]?(.*?)(\[\d+\]|_\d+_?)?$`)
	// names has each setting's name under its relaxed forms, and allNames has them as written.
	names, allNames = index()
)

func index() (byRelaxed map[string]string, all []string) {
	byRelaxed = map[string]string{}
	for _, s := range settings {
		all = append(all, s.name)
		byRelaxed[relax(s.name)] = s.name
		if s.formerly != "" {
			byRelaxed[relax(s.formerly)] = s.name
		}
	}
	return byRelaxed, all
}

// ours reports whether a key lies under spring.activemq or spring.jms.
func ours(key string) bool {
	parts := keyParts.FindStringSubmatch(key)
	return parts != nil && relax(parts[1]) == "spring" && (relax(parts[2]) == "activemq" || relax(parts[2]) == "jms")
}

// identify returns the name of the setting that e is for, or "" if it is for another subsystem.
func identify(e entry) (string, error) {
	parts := keyParts.FindStringSubmatch(e.key)
	if parts == nil {
		return "", nil
	}
	if !ours(e.key) {
		_, spring := suggest.Nearest(parts[1], []string{"spring"})
		subsystem, _ := suggest.Nearest(parts[2], []string{"activemq", "jms"})
		if name, ok := names[relax("spring"+subsystem+parts[3])]; ok && spring && subsystem != "" {
			return "", e.fail(fmt.Errorf("unknown key; did you mean %s?", name))
		}
		return "", nil
	}
	relaxed := relax(parts[1] + parts[2] + parts[3])
	if name, ok := names[relaxed]; ok {
		return name, nil
	}
	for _, name := range allNames {
		if e.value == "" && e.flaw == nil && strings.HasPrefix(relax(name), relaxed) {
			return "", nil // a section with nothing in it
		}
	}
	if strings.HasPrefix(relaxed, relax(passwordKey)) { // the rest of the key may be the password
		e.key = passwordKey
		return "", e.fail(errors.New("more follows the key: separate the value from it, and in YAML put the value in quotes"))
	}
	if name, ok := nearest(relaxed); ok {
		return "", e.fail(fmt.Errorf("unknown key; did you mean %s?", name))
	}
	return "", e.fail(errors.New("unknown key"))
}

// nearest finds the setting that a key is a misspelling of, or that ends in the same way.
func nearest(relaxed string) (string, bool) {
	known := make([]string, len(allNames))
	for i, name := range allNames {
		known[i] = relax(name)
	}
	if near, ok := suggest.Nearest(relaxed, known); ok {
		return names[near], true
	}
	for _, name := range allNames {
		if strings.HasSuffix(relaxed, relax(name[strings.LastIndex(name, ".")+1:])) {
			return name, true
		}
	}
	return "", false
}
