package config

import (
	"errors"
	"slices"
	"strings"
)

// activeProfiles returns the profiles that are on, each followed by the members of its group.
func activeProfiles(chosen []string, docs sources, env *source) ([]string, error) {
	var always sources
	for _, doc := range docs {
		if _, conditional := doc.condition(); !conditional {
			always = append(always, doc)
		}
	}
	always = append(always, env)

	var errs []error
	list := func(key string) []string {
		e, _ := always.find("spring.profiles." + key)
		value, err := always.resolve(e)
		if err != nil {
			errs = append(errs, e.fail(err))
		}
		return strings.Fields(strings.ReplaceAll(value, ",", " "))
	}
	if len(chosen) == 0 {
		chosen = list("active")
	}
	if chosen = append(list("include"), chosen...); len(chosen) == 0 {
		chosen = list("default")
	}
	if len(chosen) == 0 {
		chosen = []string{"default"}
	}

	var active []string
	var activate func(profiles []string)
	activate = func(profiles []string) {
		for _, profile := range profiles {
			if !slices.Contains(active, profile) && len(active) <= maxProfiles {
				active = append(active, profile)
				activate(list("group." + profile))
			}
		}
	}
	if activate(chosen); len(active) > maxProfiles {
		return nil, errors.New("more than 100 profiles are active")
	}
	return active, errors.Join(errs...)
}

const maxProfiles = 100

// condition returns the entry that ties a document to profiles, if it has one.
func (s *source) condition() (entry, bool) {
	if e, ok := s.find("spring.config.activate.on-profile"); ok {
		return e, true
	}
	e, ok := s.find("spring.profiles") // as it was written before Boot 2.4
	return e, ok && e.value != ""
}

// under returns the documents that apply under the given profiles.
func (all sources) under(profiles []string) (active sources, _ error) {
	for _, doc := range all {
		if e, ok := doc.condition(); ok {
			on, err := matches(e, profiles)
			if err != nil {
				return nil, e.fail(err)
			}
			if !on {
				continue
			}
		}
		if e, ok := doc.find("spring.config.activate.on-cloud-platform"); ok {
			if slices.ContainsFunc(doc.entries, func(e entry) bool { return ours(e.key) }) {
				return nil, e.fail(errors.New("cloud platforms are not detected: use on-profile for messaging settings"))
			}
			continue
		}
		active = append(active, doc)
	}
	return active, nil
}

// matches evaluates a list of profile expressions, such as "prod & !eu, staging".
func matches(e entry, profiles []string) (bool, error) {
	if e.flaw != nil {
		return false, e.flaw
	}
	if strings.ContainsAny(e.value, "()$") {
		return false, errors.New(`parentheses and placeholders are not supported: write alternatives with commas, as in "a & b, a & c"`)
	}
	alternatives := strings.FieldsFunc(e.value, func(r rune) bool { return r == ',' || r == '|' })
	return slices.ContainsFunc(alternatives, func(alternative string) bool {
		for term := range strings.SplitSeq(alternative, "&") {
			name, negated := strings.CutPrefix(strings.TrimSpace(term), "!")
			if slices.Contains(profiles, strings.TrimSpace(name)) == negated {
				return false
			}
		}
		return true
	}), nil
}
