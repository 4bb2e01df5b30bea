package brokerurl

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxMembers bounds a list.
const maxMembers = 256

var (
	ampersand    = regexp.MustCompile(`(?i)&(amp;|#0*38;|#x0*26;)+|\\u0026`) // as XML and JSON write it
	continuation = regexp.MustCompile(`\\\r?\n\s*`)
	// escapedURL finds a backslash that a properties file, JSON or a shell has put before the URL's
	// own punctuation. Without one, a backslash is part of a password or a value.
	escapedURL = regexp.MustCompile(`\\://|:\\/\\/|^(?i:failover:)?\\\(|\\\?[\w.]+\\?=[^@]*$|\\\?[\w.]+\\=`)
	escape     = regexp.MustCompile(`\\([[:punct:] ])`)
)

// tidy removes what a URL picks up in files, shells and web pages.
func tidy(text string) string {
	text = trim(text)
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"<", ">"}} {
		if inner, ok := strings.CutPrefix(text, quotes[0]); ok && strings.HasSuffix(inner, quotes[1]) {
			text = trim(strings.TrimSuffix(inner, quotes[1]))
		}
	}
	if text = continuation.ReplaceAllString(text, ""); escapedURL.MatchString(text) {
		text = escape.ReplaceAllString(text, "$1")
	}
	return ampersand.ReplaceAllString(text, "&")
}

// trim removes spaces, and invisible characters such as a byte order mark, from both ends.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

var (
	// optionsStart finds a host that is followed by an option, after which an "@" is part of a value.
	optionsStart = regexp.MustCompile(`(?:^|[@,])\s*(?:[\w.-]+|\[[^\[\]@]+\])(?::\d*)?(?:/[\w.%-]*)?[\s,)/]*[?&][\s&]*[\w.]+\s*=`)
	delimiters   = strings.NewReplacer("@", "%40", "/", "%2F", "?", "%3F", "&", "%26", ",", "%2C", "(", "%28", ")", "%29")
)

// escapeCredentials escapes the delimiters in each "://user:password@", where people leave them raw.
func escapeCredentials(text string) string {
	pieces := strings.Split(text, "://")
	for i, piece := range pieces[1:] {
		authority := piece
		if at := optionsStart.FindStringIndex(piece); at != nil {
			authority = piece[:at[1]]
		}
		if login, _, ok := strings.CutLast(authority, "@"); ok {
			pieces[i+1] = delimiters.Replace(login) + piece[len(login):]
		}
	}
	return strings.Join(pieces, "://")
}

// outline is a URL cut into its members, each with its own query, and the query of the whole.
type outline struct {
	list    bool
	members []string
	query   string
}

var (
	comment        = regexp.MustCompile(`[\s\pZ]#`)
	failoverPrefix = regexp.MustCompile(`(?i)^failover\s*(:\s*(//)?\s*|\s*\()`)
	listEnd        = regexp.MustCompile(`\)\s*/?\s*(\?|$)`)
	schemeStart    = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z+]{0,30}://`)
)

func split(text string) (outline, error) {
	var o outline
	if comment.MatchString(text) {
		return o, errors.New(`leave out the comment that starts with "#"; in a password or a value, write "#" as %23`)
	}
	if prefix := failoverPrefix.FindString(text); prefix != "" {
		o.list, text = true, text[len(strings.TrimSuffix(prefix, "(")):]
	}
	inner, bracketed := strings.CutPrefix(text, "(")
	if bracketed {
		end := listEnd.FindStringIndex(inner)
		switch {
		case end != nil:
			o.list, text, o.query = true, inner[:end[0]], inner[end[1]:]
		case strings.Contains(inner, ")"):
			return o, errors.New(`only "?" and options may follow the closing bracket, as in failover:(tcp://a:61616,tcp://b:61616)?timeout=5000`)
		default:
			return o, errors.New(`the list has no closing bracket ")"`)
		}
	}
	o.members = splitMembers(text)
	o.list = o.list || len(o.members) > 1
	switch {
	case len(o.members) == 0:
		return o, errors.New("it names no broker; write one such as tcp://localhost:61616")
	case len(o.members) > maxMembers:
		return o, fmt.Errorf("the list is longer than the limit of %d members", maxMembers)
	}
	// Without brackets, a query that only the last member has is one that follows the list.
	last := len(o.members) - 1
	if !bracketed && last > 0 && slices.IndexFunc(o.members, func(m string) bool { return strings.Contains(m, "?") }) == last {
		o.members[last], o.query, _ = strings.Cut(o.members[last], "?")
	}
	return o, nil
}

// splitMembers cuts at commas, except those that belong to an option's value.
func splitMembers(text string) []string {
	var members []string
	start, inQuery, inURIs := 0, false, false
	add := func(end int) {
		if m := trim(text[start:end]); m != "" {
			members = append(members, m)
		}
		start, inQuery = end+1, false
	}
	text = strings.TrimRightFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i := range len(text) {
		switch text[i] {
		case '?', '&':
			const uris = "priorityURIs="
			inQuery, inURIs = true, strings.EqualFold(text[i+1:min(len(text), i+1+len(uris))], uris)
		case ',':
			if !inQuery || !inURIs && schemeStart.MatchString(text[i+1:]) {
				add(i)
			}
		}
	}
	add(len(text))
	return members
}
