package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func parseChoice[T any](text, wanted string, choices map[string]T, to *T) error {
	value, ok := choices[relax(text)]
	if !ok || strings.ContainsAny(text[:1], "-.") {
		return fmt.Errorf("%s is not %s", quote(text), wanted)
	}
	*to = value
	return nil
}

func parseInt(text string, least, most int, to *int) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return fmt.Errorf("%s is not a whole number from %d to %d", quote(text), least, most)
	}
	*to = n
	return nil
}

var (
	// springDuration is Spring's simple form. Without a unit it is in milliseconds.
	springDuration = regexp.MustCompile(`^\+?(\d+)(d?)$`)
	isoDuration    = regexp.MustCompile(`^p(?:(\d+)d)?(?:t((?:\d+h)?(?:\d+m)?(?:\d+(?:\.\d+)?s)?))?$`)
)

// parseDuration reads Spring's forms (500, 10s, 2d, PT1M30S) and Go's (1m30s).
func parseDuration(text string, to *time.Duration) error {
	days, rest := "0", strings.ToLower(text)
	if m := springDuration.FindStringSubmatch(rest); m != nil && m[2] == "" {
		rest += "ms"
	} else if m != nil {
		days, rest = m[1], "0s"
	} else if m := isoDuration.FindStringSubmatch(rest); m != nil && m[1]+m[2] != "" {
		days, rest = "0"+m[1], "0s"+m[2]
	}
	const century = 100 * 365 // days, far from where a Duration overflows
	n, dayErr := strconv.Atoi(days)
	d, err := time.ParseDuration(rest)
	if dayErr != nil || err != nil || d < 0 || n > century || d > century*24*time.Hour {
		return fmt.Errorf("%s is not a duration from 0 to 100 years, such as 500ms, 10s, 2d or PT1M", quote(text))
	}
	*to = time.Duration(n)*24*time.Hour + d
	return nil
}

// quote shows a bad value up to its first space: a stray indent or backslash can join the next
// line to it, and that line may have a password.
func quote(text string) string {
	if i := strings.IndexAny(text, " \t\r\n=:"); i >= 0 {
		text = text[:i+1] + "..."
	}
	return fmt.Sprintf("%.40q", text)
}
