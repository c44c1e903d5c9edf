package duck

import (
	"context"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

var codeOfException = map[string]fault.Code{
	"Parser":          fault.Syntax,
	"Syntax":          fault.Syntax,
	"Binder":          fault.Invalid,
	"Catalog":         fault.Invalid,
	"Mismatch Type":   fault.Invalid,
	"Not implemented": fault.Unsupported,
	"Permission":      fault.Forbidden,
	"Out of Memory":   fault.TooLarge,
	"IO":              fault.Internal,
	"INTERNAL":        fault.Internal,
	"FATAL":           fault.Internal,
}

// settingAdvice is DuckDB's advice to change a setting, which users cannot follow.
var settingAdvice = regexp.MustCompile("(, or| ?Use| ?Run) [`\"]?SET \\w+ ?(=|TO).*")

// explain turns DuckDB's report, which is JSON after an optional prefix, into a user's error.
func explain(ctx context.Context, report string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var exception struct {
		Type       string `json:"exception_type"`
		Message    string `json:"exception_message"`
		Position   string `json:"position"`
		Name       string `json:"name"`
		Candidates string `json:"candidates"`
	}
	start := strings.IndexByte(report, '{')
	if start < 0 || json.NewDecoder(strings.NewReader(report[start:])).Decode(&exception) != nil {
		return fault.New(fault.Query, "%s", report)
	}
	code, known := codeOfException[exception.Type]
	if !known {
		code = fault.Query
	}
	if exception.Type == "IO" && strings.Contains(exception.Message, "No space left on device") {
		return fault.NoRoom(exception.Message)
	}
	message, advice, _ := strings.Cut(exception.Message, "\n")
	err := &fault.Error{Code: code, Message: settingAdvice.ReplaceAllString(message, ""), Hint: strings.TrimSpace(settingAdvice.ReplaceAllString(advice, ""))}
	if code == fault.TooLarge {
		err.Hint = "narrow the query, or give the server more --memory"
	}
	if exception.Name != "" && exception.Candidates != "" {
		err = err.Suggest(exception.Name, unqualified(strings.Split(exception.Candidates, ",")))
	}
	if offset, invalid := strconv.Atoi(exception.Position); invalid == nil {
		err = err.At(offset)
	}
	return err
}

func unqualified(names []string) []string {
	for i, name := range names {
		names[i] = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], `"`)
	}
	return names
}
