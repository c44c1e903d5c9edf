package connector

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/secret"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Settings reads a definition's options. The options that are asked for are the valid ones, so ask for every
// one, whatever the others say. A wrong value gives the zero value here, and the error in Err.
type Settings struct {
	definition *Definition
	asked      []string
	err        error
}

// Settings starts reading the options.
func (d *Definition) Settings() *Settings { return &Settings{definition: d} }

// Fail blames an option, unless err is nil or something is wrong already.
func (s *Settings) Fail(name string, err error) {
	if s.err == nil && err != nil {
		s.err = fault.From(s.definition.Scrub(err)).At(s.definition.Option(name).Offset)
	}
}

// Given reports whether an option is there, but does not make it valid.
func (s *Settings) Given(name string) bool { return s.definition.Option(name).Name != "" }

// IsSecret reports whether an option is given as a secret.
func (s *Settings) IsSecret(name string) bool { return s.definition.Option(name).Secret }

// Text returns an option, or "" if it is not given. Any option may be a secret.
func (s *Settings) Text(name string) string {
	if !slices.Contains(s.asked, name) {
		s.asked = append(s.asked, name)
	}
	option := s.definition.Option(name)
	if !option.Secret {
		return option.Value
	}
	value, err := secret.Lookup(option.Value)
	s.Fail(name, err)
	return value
}

// Required is Text for an option that must be given. The example is its value as SQL.
func (s *Settings) Required(name, example string) string {
	value := s.Text(name)
	if value == "" {
		s.Fail(name, fault.New(fault.Invalid, "%s needs the option %s", s.subject(), name).WithHint("such as %s = %s", name, example))
	}
	return value
}

// Choice returns one of some words, by default the first.
func (s *Settings) Choice(name string, words ...string) string {
	value := cmp.Or(strings.ToLower(s.Text(name)), words[0])
	if !slices.Contains(words, value) {
		s.Fail(name, fault.New(fault.Invalid, "%s cannot be %.80q", name, value).WithHint("%s is one of %s", name, strings.Join(words, ", ")))
		return ""
	}
	return value
}

// Flag returns an option that is false by default.
func (s *Settings) Flag(name string) bool { return s.Choice(name, "false", "true") == "true" }

// Count returns a number from 1 to most.
func (s *Settings) Count(name string, usual, most int64) int64 {
	value := cmp.Or(s.Text(name), strconv.FormatInt(usual, 10))
	count, err := strconv.ParseInt(value, 10, 64)
	if err != nil || count < 1 || count > most {
		s.Fail(name, fault.New(fault.Invalid, "%s cannot be %.80q", name, value).WithHint("it is a number from 1 to %d", most))
		return 0
	}
	return count
}

// Interval returns a length of time.
func (s *Settings) Interval(name string, usual time.Duration) time.Duration {
	value := s.Text(name)
	if value == "" {
		return usual
	}
	length, err := syntax.Option{Name: name, Value: value}.Interval()
	s.Fail(name, err)
	return length
}

// Names returns names that have commas between them.
func (s *Settings) Names(name string) []string {
	if value := s.Text(name); value != "" {
		return syntax.Option{Value: value}.Names()
	}
	return nil
}

// Err comes last. It puts an unknown option first, since that is often a missing one, misspelt.
func (s *Settings) Err() error {
	s.Text(nodeOption)
	for i, option := range s.definition.Options {
		if slices.ContainsFunc(s.definition.Options[:i], func(earlier Option) bool { return earlier.Name == option.Name }) {
			return fault.New(fault.Invalid, "option %s is given twice", option.Name).At(option.Offset)
		}
		if !slices.Contains(s.asked, option.Name) {
			unknown := fault.New(fault.Invalid, "%s has no option %.80q", s.subject(), option.Name).Suggest(option.Name, s.asked)
			return unknown.WithHint("%s", strings.TrimSpace(unknown.Hint+" the options are "+strings.Join(s.asked, ", "))).At(option.Offset)
		}
	}
	return s.err
}

func (s *Settings) subject() string {
	return "a " + strings.TrimSpace(s.definition.Connector()+" "+string(s.definition.Role))
}

// Pick returns the entry that the option connector names.
func Pick[T any](s *Settings, connectors map[string]T) (picked T, err error) {
	names := slices.Sorted(maps.Keys(connectors))
	picked, known := connectors[s.definition.Connector()]
	if s.Text("connector"); known {
		return picked, nil
	}
	problem := fault.New(fault.Invalid, "a %s needs the option connector", s.definition.Role)
	if s.Given("connector") {
		problem = fault.New(fault.Invalid, "no %s has the connector %.80q", s.definition.Role, s.definition.Connector())
	}
	return picked, problem.WithHint("connector is one of %s", strings.Join(names, ", ")).At(s.definition.Option("connector").Offset)
}
