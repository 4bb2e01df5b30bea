package config

import (
	"errors"
	"go/build/constraint"
	"regexp"
	"slices"
	"strconv"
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
	return e, ok && (e.value != "" || e.flaw != nil)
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

// profileToken is a profile's name, or an operator that Go writes in another way.
var profileToken = regexp.MustCompile(`[^\s()!&|,]+|[&|,]`)

// matches evaluates a list of profile expressions, such as "prod & !(eu | uk), staging". But for
// their names and operators, they are build constraints.
func matches(e entry, profiles []string) (bool, error) {
	switch {
	case e.flaw != nil:
		return false, e.flaw
	case strings.Contains(e.value, "${"):
		return false, errors.New("a placeholder cannot stand here: name the profile")
	case strings.TrimSpace(e.value) == "":
		return true, nil
	}
	expression, err := constraint.Parse("//go:build " + profileToken.ReplaceAllStringFunc(e.value, func(token string) string {
		switch token {
		case "&":
			return "&&"
		case "|", ",":
			return "||"
		}
		return strconv.FormatBool(slices.Contains(profiles, token))
	}))
	if err != nil {
		return false, errors.New(`it is not a profile expression, such as "prod & !(eu | uk)"`)
	}
	return expression.Eval(func(name string) bool { return name == "true" }), nil
}
