package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

func parseYAML(file, text string) (docs sources, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(mavenLine.ReplaceAllString(text, "${1}"+mavenTag)))
	f := flattener{file: file}
	for {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil:
			return nil, syntaxError(file, err)
		}
		switch top := root.Content[0]; {
		case top.Kind == yaml.MappingNode:
			f.doc = new(source)
			if err := f.mapping("", top, map[string]bool{}, 0); err != nil {
				return nil, err
			}
			docs = append(docs, f.doc)
		case top.Tag != "!!null":
			return nil, fmt.Errorf(`%s:%d: expected "key: value"; lines of key=value belong in a .properties file`, file, top.Line)
		}
	}
}

// syntaxError names the line at fault, and leaves out what could be part of a password.
func syntaxError(file string, err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok || e.Mark.Line == 0 {
		return fmt.Errorf("%s: %w", file, err)
	}
	line, message := e.Mark.Line, e.Message
	switch from := e.ContextMark.Line; {
	case from == 0 || from == line:
	case e.Stage == yaml.ScannerStage: // it has looked ahead for the end of what starts there
		line = from
	default:
		message += fmt.Sprintf(", %s that starts on line %d", e.ContextMsg, from)
	}
	switch {
	case strings.Contains(message, "unknown anchor"):
		message = "a value starts with * and names no anchor of its own document: if it is text, put it in quotes"
	case strings.Contains(message, "YAML tag"):
		message = errTag.Error()
	case strings.Contains(message, "cannot start any token"):
		message += ": YAML allows no tab in an indent, and no @, % or ` at the start of unquoted text"
	}
	return fmt.Errorf("%s:%d: %s", file, line, message)
}

var errTag = errors.New("YAML takes a value that starts with ! or & for a tag or an anchor: put it in quotes")

// flattener turns YAML's nested mappings into dotted keys.
type flattener struct {
	file string
	doc  *source
	size int // of what aliases have been expanded to
}

// mapping adds n's pairs, and then those that it merges in with "<<". It skips the keys in taken,
// which a mapping that merges n has set itself.
func (f *flattener) mapping(prefix string, n *yaml.Node, taken map[string]bool, depth int) error {
	if err := f.charge(n, prefix, depth); err != nil {
		return err
	}
	var own []string
	var merged []*yaml.Node
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		key, value := n.Content[i], dereference(n.Content[i+1])
		f.size += len(key.Value) + 1
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !taken[key.Value]:
			own = append(own, key.Value)
			if err := f.value(prefix+strings.TrimSpace(key.Value), value, depth+1); err != nil {
				return err
			}
		}
	}
	for _, key := range own {
		taken[key] = true
	}
	for _, m := range merged {
		if err := f.mapping(prefix, dereference(m), taken, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) value(key string, n *yaml.Node, depth int) error {
	if n.Kind == yaml.MappingNode {
		return f.mapping(key+".", n, map[string]bool{}, depth)
	}
	e := entry{key: key, value: n.Value, origin: fmt.Sprintf("%s:%d", f.file, n.Line), flaw: flawOf(n)}
	switch {
	case n.Kind == yaml.SequenceNode: // Spring reads a list and a text with commas alike
		items := make([]string, len(n.Content))
		for i, item := range n.Content {
			items[i], e.flaw = dereference(item).Value, cmp.Or(e.flaw, flawOf(dereference(item)))
			if err := f.charge(item, items[i], depth); err != nil {
				return err
			}
		}
		e.value = strings.Join(items, ",")
	case n.Tag == "!!null":
		e.value = ""
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		e.value = strings.TrimSpace(n.Value)
	}
	f.doc.add(e)
	return f.charge(n, key, depth)
}

// flawOf returns why n's value is not what its writer meant, or nil.
func flawOf(n *yaml.Node) error {
	switch {
	case n.Tag == mavenTag:
		return errMaven
	case !strings.HasPrefix(n.Tag, "!!"), n.Kind == yaml.ScalarNode && n.Anchor != "" && n.Value == "":
		return errTag
	}
	return nil
}

// charge bounds the work that aliases can multiply.
func (f *flattener) charge(n *yaml.Node, text string, depth int) error {
	if f.size += len(text) + 32; f.size > 8*maxSize || depth > 100 {
		return fmt.Errorf("%s:%d: keys are nested more than 100 deep, or aliases expand to more than 8 MiB", f.file, n.Line)
	}
	return nil
}

func dereference(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
