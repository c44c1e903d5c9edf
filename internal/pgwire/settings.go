package pgwire

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Limits on what a connection sets.
const (
	mostSettings     = 200
	mostSettingBytes = 4096
)

// layers hold settings by their names in lower case. A map is replaced and never changed, so saving one is free.
type layers struct {
	// session has what SET changed, and local what lasts until the transaction ends.
	session, local map[string]string
}

// settings are a connection's. A name that no layer has takes its value from the startup, or else from its definition.
type settings struct {
	layers
	startup    map[string]string
	user       string
	database   string
	admin      bool
	lastCommit int64
	// reported is what the client was last told, and stale says that this may be out of date.
	reported map[string]string
	stale    bool

	// zone and timeout follow from the values.
	zone    *time.Location
	timeout time.Duration
}

// start takes the startup message's parameters. It passes over names that it does not know, which the client may have no way to leave out.
func (s *settings) start(parameters map[string]string) error {
	s.user = printable(parameters["user"])
	s.database = cmp.Or(printable(parameters["database"]), s.user)
	s.startup, s.reported = map[string]string{}, map[string]string{}
	for _, given := range []map[string]string{readStartupOptions(parameters["options"]), parameters} {
		for name, value := range given {
			if name = strings.ToLower(name); isSetting(name) && !strings.HasPrefix(name, "_pq_.") {
				checked, err := s.check(name, value)
				if err != nil {
					return err
				}
				s.startup[name] = checked
			}
		}
	}
	s.restore(layers{})
	return nil
}

// check refuses another role, since a client that asks for one counts on having given up its rights.
func (s *settings) check(name, value string) (string, error) {
	if name == "role" && !strings.EqualFold(value, "none") && !strings.EqualFold(value, s.user) {
		return "", refusal(badSettingValue, "a connection cannot take the role %.80q", value).hint("its rights are those of its token: connect with another")
	}
	return checkSetting(name, value)
}

// readStartupOptions reads "-c name=value --name=value", in which a backslash keeps a space.
func readStartupOptions(options string) map[string]string {
	found := map[string]string{}
	for word := range strings.FieldsSeq(strings.NewReplacer(`\\`, `\`, `\ `, "\x00").Replace(options)) {
		if name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "="); ok {
			found[strings.ReplaceAll(name, "-", "_")] = strings.ReplaceAll(value, "\x00", " ")
		}
	}
	return found
}

// lookUp takes a name in lower case.
func (s *settings) lookUp(name string) (value string, known bool) {
	for _, layer := range []map[string]string{s.local, s.session, s.startup} {
		if value, known = layer[name]; known {
			return value, true
		}
	}
	switch name {
	case readOnly:
		return s.lookUp(readOnlyByDefault)
	case "session_authorization":
		return s.user, true
	case "is_superuser":
		return checkSwitch(strconv.FormatBool(s.admin))
	case lastCommit:
		return strconv.FormatInt(s.lastCommit, 10), true
	}
	d, known := definitions[name]
	return d.initial, known
}

func (s *settings) get(name string) string {
	value, _ := s.lookUp(name)
	return value
}

// all returns every setting, by its name in lower case.
func (s *settings) all() map[string]string {
	all := map[string]string{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(definitions)), slices.Collect(maps.Keys(s.startup)),
		slices.Collect(maps.Keys(s.session)), slices.Collect(maps.Keys(s.local))) {
		all[name] = s.get(name)
	}
	return all
}

func (s *settings) save() layers { return s.layers }

func (s *settings) restore(saved layers) {
	s.layers, s.stale = saved, true
	// The values were checked when they were set.
	if name := s.get("timezone"); s.zone == nil || s.zone.String() != name {
		s.zone, _ = readZone(name)
	}
	s.timeout, _ = readDuration(syntax.Option{Value: s.get("statement_timeout")})
}

func (s *settings) endTransaction() { s.restore(layers{session: s.session}) }
func (s *settings) forgetCommit()   { s.lastCommit = 0 }

// report tells the client of the changes that drivers follow.
func (s *settings) report(send func(pgproto3.BackendMessage)) {
	if !s.stale {
		return
	}
	s.stale = false
	for _, title := range reportedSettings {
		value := s.get(strings.ToLower(title))
		if told, ever := s.reported[title]; !ever || told != value {
			s.reported[title] = value
			send(&pgproto3.ParameterStatus{Name: title, Value: value})
		}
	}
}

// with returns a copy of a layer in which a name has a value, or has none.
func with(layer map[string]string, name string, value *string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, layer)
	if delete(changed, name); value != nil {
		changed[strings.Clone(name)] = strings.Clone(*value)
	}
	return changed
}

// set is SET and RESET.
func (s *session) set(c *syntax.Set) error {
	next, value, local := s.settings.layers, c.Value, c.Local || c.Name == readOnly
	switch {
	case c.Name == syntax.All:
		var kept layers
		if s.transaction.open { // its mode is not a setting to be reset
			kept.local = map[string]string{readOnly: s.settings.get(readOnly)}
		}
		s.settings.restore(kept)
		return nil
	case !isSetting(c.Name):
		return unknownSetting(c.Name)
	case local && !s.transaction.open:
		s.warn(refusal(noTransaction, "this lasts until the end of a transaction, and none is in progress"))
		return nil
	case value != nil && len(next.session)+len(next.local) >= mostSettings:
		return refusal(overLimit, "a connection sets at most %d settings", mostSettings)
	case value != nil:
		checked, err := s.settings.check(c.Name, *value)
		if err != nil {
			return err
		}
		value = &checked
	case local:
		value = new((&settings{startup: s.settings.startup}).get(c.Name))
	}
	if next.local = with(next.local, c.Name, value); !local {
		next = layers{session: with(next.session, c.Name, value), local: with(next.local, c.Name, nil)}
	}
	s.settings.restore(next)
	if c.Name == "timezone" && value != nil && s.settings.zone != time.UTC {
		s.warn(refusal(plainWarning, "TimeZone changes how times are shown and sent, but SQL still computes in UTC").hint("name the zone in the query, as with AT TIME ZONE"))
	}
	return nil
}

func unknownSetting(name string) error {
	err := refusal(noSuchSetting, "unrecognized configuration parameter %.80q", name)
	err.cause = err.cause.Suggest(name, slices.Sorted(maps.Keys(definitions)))
	return err
}

// showAction leaves to the engine a name that is no setting's, such as STREAMS.
func (s *session) showAction(text, name string) *action {
	if !isSetting(name) {
		listing := s.engineAction(text)
		explain := func(err error) error {
			if fault.Is(err, fault.Syntax) {
				return unknownSetting(name)
			}
			return err
		}
		return &action{
			verb: "SHOW",
			columns: func(ctx context.Context, types []string) ([]duck.Column, error) {
				columns, err := listing.columns(ctx, types)
				return columns, explain(err)
			},
			start: func(ctx context.Context, params []duck.Param) (outcome, error) {
				result, err := listing.start(ctx, params)
				return result, explain(err)
			},
		}
	}
	columns := []schema.Column{{Name: titleOf(name), Type: schema.Of(schema.Text)}}
	return &action{
		verb:    "SHOW",
		columns: func(context.Context, []string) ([]duck.Column, error) { return duck.ColumnsOf(columns), nil },
		start: func(context.Context, []duck.Param) (outcome, error) {
			value, known := s.settings.lookUp(name)
			if !known {
				return outcome{}, unknownSetting(name)
			}
			row := batch.New(columns)
			row.Columns[0].AppendString([]byte(value))
			return outcome{rows: s.rowsOf(duck.NewTable(columns, row))}, nil
		},
	}
}
