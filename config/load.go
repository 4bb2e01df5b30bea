package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSize is the most bytes in a file, and in a value once its placeholders are filled.
const maxSize = 1 << 20

// Load reads files and then the process's environment. See [Loader.Load].
func Load(files ...string) (Config, error) {
	return Loader{Environ: os.Environ()}.Load(files...)
}

// Loader says where settings come from.
type Loader struct {
	// FS holds the files, as an embed.FS does. Nil is the operating system's.
	FS fs.FS
	// Environ is the environment, in the form of [os.Environ]. Nil is an empty one.
	Environ []string
	// Profiles, if any, replace spring.profiles.active.
	Profiles []string
}

// Load reads .yml, .yaml and .properties files, which must exist. Beside each, it reads those of the
// active profiles that do, such as application-prod.yml. As in Spring, a later file or document
// overrides an earlier one, a profile's file overrides those, and the environment overrides all.
//
// The error names each key that is wrong, and where it was set. It never holds a password.
func (l Loader) Load(files ...string) (Config, error) {
	cfg, err := l.load(files)
	if err != nil {
		return Config{}, fmt.Errorf("config: %w", err)
	}
	return cfg, nil
}

func (l Loader) load(files []string) (Config, error) {
	var docs sources
	for _, name := range files {
		more, err := l.read(name)
		if err != nil {
			return Config{}, err
		}
		docs = append(docs, more...)
	}
	env := environment(l.Environ)
	profiles, err := activeProfiles(l.Profiles, docs, env)
	if err != nil {
		return Config{}, err
	}
	for _, name := range profileFiles(files, profiles) {
		more, err := l.read(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Config{}, err
		}
		docs = append(docs, more...)
	}
	if docs, err = docs.under(profiles); err != nil {
		return Config{}, err
	}
	return bind(append(docs, env))
}

// parsers has the formats in Spring's order of precedence, lowest first.
var parsers = []parser{{".yaml", parseYAML}, {".yml", parseYAML}, {".properties", parseProperties}}

type parser struct {
	extension string
	parse     func(file, text string) (sources, error)
}

func profileFiles(files, profiles []string) (names []string) {
	for _, profile := range profiles {
		for _, file := range files {
			for _, p := range parsers {
				names = append(names, strings.TrimSuffix(file, path.Ext(file))+"-"+profile+p.extension)
			}
		}
	}
	return names
}

func (l Loader) read(name string) (sources, error) {
	format := slices.IndexFunc(parsers, func(p parser) bool { return strings.EqualFold(p.extension, path.Ext(name)) })
	if format < 0 {
		return nil, fmt.Errorf("%s: the name must end in .yml, .yaml or .properties", name)
	}
	file, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", name)
	}
	return parsers[format].parse(name, string(text))
}

func (l Loader) open(name string) (fs.File, error) {
	if l.FS == nil {
		return os.Open(name)
	}
	return l.FS.Open(name)
}
