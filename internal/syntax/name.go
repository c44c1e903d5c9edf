package syntax

import (
	"regexp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/schema"
)

// keywords are the words that cannot be a name in every place, in order.
var keywords = strings.Fields(`
	all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary bit
	boolean both by case cast char character check coalesce collate collation column columns concurrently
	constraint create cross dec decimal default deferrable desc describe distinct do else end except exists
	extract false fetch float for foreign freeze from full generated glob group grouping grouping_id having ilike
	in initially inner inout int integer intersect interval into is isnull join lambda lateral leading left like
	limit map national natural nchar none not notnull null nullif numeric offset on only or order out outer
	overlaps overlay pivot pivot_longer pivot_wider placing position positional precision primary qualify real
	references returning right row select semi setof show similar smallint some struct substring summarize
	symmetric table tablesample then time timestamp to trailing treat trim true try_cast tuple union unique
	unpack unpivot using values varchar variadic verbose when where window with xmlattributes xmlconcat
	xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

// Keywords lists the words that FormatName quotes.
func Keywords() []string { return slices.Clone(keywords) }

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// FormatName spells a name, quoted only if it has to be.
func FormatName(name string) string {
	if _, reserved := slices.BinarySearch(keywords, strings.ToLower(name)); reserved || !plainName.MatchString(name) {
		return schema.QuoteName(name)
	}
	return name
}

// FormatCreateStream spells the statement that declares a stream or, with a key, a table.
func FormatCreateStream(name string, columns []schema.Column, key []string, with Options) string {
	lines := make([]string, len(columns))
	for i, column := range columns {
		lines[i] = "  " + FormatName(column.Name) + " " + column.Type.String()
		if column.NotNull {
			lines[i] += " NOT NULL"
		}
		var options Options
		for _, option := range columnOptions(&column) {
			if *option.value != "" {
				options = append(options, Option{Name: option.name, Value: *option.value})
			}
		}
		lines[i] += options.format()
	}
	kind := "STREAM"
	if len(key) > 0 {
		kind, lines = "TABLE", append(lines, "  PRIMARY KEY ("+FormatNames(key)+")")
	}
	return "CREATE " + kind + " " + FormatName(name) + " (\n" + strings.Join(lines, ",\n") + "\n)" + with.format()
}

// FormatNames spells names with commas between them.
func FormatNames(names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = FormatName(name)
	}
	return strings.Join(spelled, ", ")
}

func (o Options) format() string {
	if len(o) == 0 {
		return ""
	}
	spelled := make([]string, len(o))
	for i, option := range o {
		value := schema.QuoteText(option.Value)
		if option.Secret {
			value = "secret(" + value + ")"
		}
		spelled[i] = option.Name + " = " + value
	}
	return " WITH (" + strings.Join(spelled, ", ") + ")"
}

type columnOption struct {
	name  string
	value *string
}

func columnOptions(column *schema.Column) []columnOption {
	return []columnOption{{"field", &column.Field}, {"time_format", &column.TimeFormat}, {"time_zone", &column.TimeZone}}
}

// withoutRoot respells the JSON path $.meta.at as the field meta.at. A path with an index, a wildcard or quotes keeps
// its root, by which it is refused later: as a field it would be a plain name, and match nothing.
func withoutRoot(path string) string {
	if names, rooted := strings.CutPrefix(path, "$."); rooted && names != "" && !strings.ContainsAny(names, `[*"`) {
		return names
	}
	return path
}
