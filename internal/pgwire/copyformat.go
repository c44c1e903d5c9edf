package pgwire

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// binarySignature begins a COPY in binary.
const binarySignature = "PGCOPY\n\xff\r\n\x00"

// copyFormat is what COPY's options say.
type copyFormat struct {
	csv, binary              bool
	header, matchHeader      bool
	delimiter, quote, escape byte
	null                     string
	// These name columns, or all with *.
	forceQuote, forceNull, forceNotNull syntax.Option

	escapeFormulas, keepRejects bool
	tag                         string
}

var (
	copyOptions    = []string{"format", "header", "delimiter", "null", "quote", "escape", "encoding"}
	copyInOptions  = append(slices.Clip(copyOptions), "force_null", "force_not_null", "freeze", "on_error", "tag")
	copyOutOptions = append(slices.Clip(copyOptions), "force_quote", "escape_formulas")
	csvOptions     = []string{"quote", "escape", "force_quote", "force_null", "force_not_null", "escape_formulas"}
	binaryOptions  = []string{"format", "encoding", "freeze", "tag"}
)

func readCopyFormat(options syntax.Options, known []string) (*copyFormat, error) {
	f := &copyFormat{delimiter: '\t', null: `\N`, quote: '"'}
	for _, option := range options {
		if option.Name == "format" {
			f.csv, f.binary = strings.EqualFold(option.Value, "csv"), strings.EqualFold(option.Value, "binary")
		}
	}
	if f.csv {
		f.delimiter, f.null = ',', ""
	}
	for _, option := range options {
		switch {
		case !slices.Contains(known, option.Name):
			return nil, fault.New(fault.Invalid, "this COPY has no option %q", option.Name).
				WithHint("the options are %s", strings.Join(known, ", ")).Suggest(option.Name, known).At(option.Offset)
		case !f.csv && slices.Contains(csvOptions, option.Name), f.binary && !slices.Contains(binaryOptions, option.Name):
			return nil, fault.New(fault.Invalid, "%s is not an option of this format", option.Name).At(option.Offset)
		}
		if err := f.set(option); err != nil {
			return nil, err
		}
	}
	if f.escape == 0 {
		f.escape = f.quote
	}
	if f.csv && f.delimiter == f.quote || strings.ContainsAny(f.null, string(f.delimiter)+"\r\n") {
		return nil, fault.New(fault.Invalid, "the delimiter cannot be the quote, and null cannot hold the delimiter or a line's end")
	}
	return f, nil
}

func (f *copyFormat) set(option syntax.Option) (err error) {
	value := strings.ToLower(option.Value)
	need := func(ok bool, valid string) {
		if !ok {
			err = fault.New(fault.Invalid, "%s cannot be %.40q", option.Name, option.Value).WithHint("it is %s", valid).At(option.Offset)
		}
	}
	character := func(into *byte) {
		if need(len(value) == 1 && !strings.ContainsAny(value, "\r\n"), "one ASCII character"); err == nil {
			*into = option.Value[0]
		}
	}
	switch option.Name {
	case "format":
		need(slices.Contains([]string{"text", "csv", "binary"}, value), "text, csv or binary; freshet load reads other formats")
	case "header":
		if f.header, f.matchHeader = true, value == "match"; !f.matchHeader {
			f.header, err = readBool(option)
		}
	case "delimiter":
		if character(&f.delimiter); !f.csv {
			need(!strings.ContainsAny(option.Value, `\.abcdefghijklmnopqrstuvwxyz0123456789`), "not a backslash, a point, a small letter or a digit")
		}
	case "quote":
		character(&f.quote)
	case "escape":
		character(&f.escape)
	case "null":
		f.null = option.Value
	case "encoding":
		need(value == "utf8" || value == "utf-8", "UTF8; freshet load reads other encodings")
	case "force_quote":
		f.forceQuote = option
	case "force_null":
		f.forceNull = option
	case "force_not_null":
		f.forceNotNull = option
	case "on_error":
		f.keepRejects = value == "ignore"
		need(f.keepRejects || value == "stop", "stop or ignore")
	case "escape_formulas":
		f.escapeFormulas, err = readBool(option)
	case "tag":
		f.tag = option.Value
	}
	return err
}

// picked says, for each of some columns, whether an option names it.
func picked(option syntax.Option, columns []string) ([]bool, error) {
	named := slices.Repeat([]bool{option.Value == "*"}, len(columns))
	if option.Value == "" || option.Value == "*" {
		return named, nil
	}
	for _, name := range option.Names() {
		i := slices.IndexFunc(columns, func(column string) bool { return schema.NameKey(column) == schema.NameKey(name) })
		if i < 0 {
			return nil, fault.New(fault.Invalid, "%s names %q, which is not copied", option.Name, name).At(option.Offset)
		}
		named[i] = true
	}
	return named, nil
}

// codes gives the format as CopyInResponse and CopyOutResponse do.
func (f *copyFormat) codes(columns int) (overall byte, each []uint16) {
	if f.binary {
		overall = 1
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}
