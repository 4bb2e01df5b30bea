package config

import (
	"errors"
	"regexp"
)

var (
	// mavenValue is one that Spring Boot's build fills in, such as @project.version@. Where it is
	// unquoted, as in mavenLine, the file is not YAML until then.
	mavenValue = regexp.MustCompile(`^` + maven + `$`)
	mavenLine  = regexp.MustCompile(`(?m)^([ \t]*(?:- +|(?:- +)?[\w.-]+:[ \t]+))` + maven + `[^\r\n]*`)

	errMaven = errors.New("a value between @ signs is for Maven to fill in: write the value here, or set it in the environment")
)

const maven, mavenTag = `@[A-Za-z][\w.-]*@`, "!maven"
