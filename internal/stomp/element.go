package stomp

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Element is a Java object as Classic's XStream library sees it, on its way to or from XML or JSON.
// It has either text or children.
type Element struct {
	Name string
	// Class names the object's type, where that does not follow from its place.
	Class    string
	Text     string
	HasText  bool
	Children []Element
}

// AppendXML appends the element, indented.
func (e *Element) AppendXML(buf []byte) []byte { return e.appendXML(buf, "\n") }

func (e *Element) appendXML(buf []byte, newline string) []byte {
	buf = append(append(buf, '<'), e.Name...)
	if e.Class != "" {
		buf = append(appendXMLText(append(buf, ` class="`...), e.Class), '"')
	}
	if !e.HasText && len(e.Children) == 0 {
		return append(buf, "/>"...)
	}
	buf = appendXMLText(append(buf, '>'), e.Text)
	if len(e.Children) > 0 {
		deeper := newline + "  "
		for i := range e.Children {
			buf = e.Children[i].appendXML(append(buf, deeper...), deeper)
		}
		buf = append(buf, newline...)
	}
	return append(append(append(buf, "</"...), e.Name...), '>')
}

var xmlEntities = [...]string{'"': "&quot;", '&': "&amp;", '\'': "&apos;", '<': "&lt;", '>': "&gt;"}

// appendXMLText differs from [xml.EscapeText] in keeping the control characters that XML forbids.
func appendXMLText(buf []byte, text string) []byte {
	for _, r := range text {
		switch {
		case int(r) < len(xmlEntities) && xmlEntities[r] != "":
			buf = append(buf, xmlEntities[r]...)
		case unicode.IsControl(r) && r != '\n' && r != '\t', r == 0xfffe, r == 0xffff, r == standIn:
			buf = fmt.Appendf(buf, "&#x%x;", r)
		default:
			buf = append(buf, string(r)...)
		}
	}
	return buf
}

// Package xml refuses references to the characters that XML forbids, so while it reads them their
// ampersand is standIn, a noncharacter.
const standIn = '\ufdd0'

var (
	forbiddenReference = regexp.MustCompile(`&(#x(?:1?[0-9a-f]|fff[ef]|fdd0);)`)
	hiddenReference    = regexp.MustCompile(string(standIn) + `#x[0-9a-f]{1,4};`)
)

func revealReferences(text string) string {
	if !strings.ContainsRune(text, standIn) {
		return text
	}
	return hiddenReference.ReplaceAllStringFunc(text, func(reference string) string {
		code, _ := strconv.ParseUint(reference[len(string(standIn)+"#x"):len(reference)-1], 16, 16)
		return string(rune(code))
	})
}

func tooDeep(limit int) error {
	return fmt.Errorf("elements are nested more than %d deep", limit)
}

// ParseXML reads a document whose elements lie at most maxDepth deep.
func ParseXML(data []byte, maxDepth int) (Element, error) {
	if bytes.Contains(data, []byte("&#x")) {
		data = forbiddenReference.ReplaceAll(data, []byte(string(standIn)+"$1"))
	}
	var (
		open []Element
		text []byte
	)
	for d := xml.NewDecoder(bytes.NewReader(data)); ; {
		token, err := d.Token()
		if err != nil {
			return Element{}, fmt.Errorf("read XML: %w", err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			if len(open) == maxDepth {
				return Element{}, tooDeep(maxDepth)
			}
			e := Element{Name: t.Name.Local}
			for _, a := range t.Attr {
				switch a.Name.Local {
				case "class":
					e.Class = a.Value
				case "reference":
					return Element{}, fmt.Errorf("<%.40s> only refers to another element", e.Name)
				}
			}
			open, text = append(open, e), text[:0]
		case xml.CharData:
			text = append(text, t...)
		case xml.EndElement:
			e := open[len(open)-1]
			if len(e.Children) == 0 {
				e.Text, e.HasText = revealReferences(string(text)), true
			}
			if open = open[:len(open)-1]; len(open) == 0 {
				return e, nil
			}
			parent := &open[len(open)-1]
			parent.Children = append(parent.Children, e)
		}
	}
}

// AppendJSON appends the element as the Jettison library writes it. That loses something: children
// of one name are gathered into an array, and text that looks like a number or a boolean becomes one.
func (e *Element) AppendJSON(buf []byte) []byte {
	return (&Element{Children: []Element{*e}}).appendJSON(buf)
}

var jsonLiteral = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,18}|-?(0|[1-9]\d*)\.(0|\d*[1-9])(E-?\d+)?)$`)

func (e *Element) appendJSON(buf []byte) []byte {
	if len(e.Children) == 0 {
		if jsonLiteral.MatchString(e.Text) {
			return append(buf, e.Text...)
		}
		return appendJSONString(buf, e.Text)
	}
	buf = append(buf, '{')
	if e.Class != "" {
		buf = append(appendJSONString(append(buf, `"@class":`...), e.Class), ',')
	}
	groups := map[string][]*Element{}
	for i := range e.Children {
		child := &e.Children[i]
		groups[child.Name] = append(groups[child.Name], child)
	}
	for i := range e.Children {
		group := groups[e.Children[i].Name]
		if group[0] != &e.Children[i] {
			continue
		}
		buf = append(appendJSONString(buf, group[0].Name), ':')
		if len(group) == 1 {
			buf = group[0].appendJSON(buf)
		} else {
			buf = append(buf, '[')
			for _, child := range group {
				buf = append(child.appendJSON(buf), ',')
			}
			buf[len(buf)-1] = ']'
		}
		buf = append(buf, ',')
	}
	buf[len(buf)-1] = '}'
	return buf
}

func appendJSONString(buf []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always can be
	return append(buf, quoted...)
}

// ParseJSON is [ParseXML] for what [Element.AppendJSON] writes.
func ParseJSON(data []byte, maxDepth int) (Element, error) {
	p := jsonParser{json.NewDecoder(bytes.NewReader(data)), maxDepth}
	p.UseNumber()
	var holder Element
	if err := p.addValue(&holder, "", 0); err != nil {
		return Element{}, fmt.Errorf("read JSON: %w", err)
	}
	if len(holder.Children) != 1 || len(holder.Children[0].Children) != 1 {
		return Element{}, errors.New("the JSON is not an object with one member")
	}
	return holder.Children[0].Children[0], nil
}

type jsonParser struct {
	*json.Decoder
	maxDepth int
}

// addValue reads a value into a child of parent, or an array into several.
func (p jsonParser) addValue(parent *Element, name string, depth int) error {
	token, err := p.Token()
	if err != nil {
		return err
	}
	if depth > p.maxDepth {
		return tooDeep(p.maxDepth)
	}
	child := Element{Name: name}
	switch token {
	case json.Delim('['):
		if depth < 2 {
			return errors.New("the outermost element cannot be an array")
		}
		for err == nil && p.More() {
			err = p.addValue(parent, name, depth+1)
		}
	case json.Delim('{'):
		for err == nil && p.More() {
			var key json.Token
			if key, err = p.Token(); err == nil {
				err = p.addValue(&child, fmt.Sprint(key), depth+1)
			}
		}
	case nil:
	default:
		child.Text, child.HasText = fmt.Sprint(token), true
	}
	if _, opened := token.(json.Delim); opened && err == nil {
		_, err = p.Token()
	}
	if token != json.Delim('[') {
		parent.Children = append(parent.Children, child)
	}
	return err
}
