package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/place"
)

// script is SQL text, and the file that it came from, if any.
type script struct{ file, text string }

// scriptError is an error whose position is in a script.
type scriptError struct {
	error
	script script
}

func (s scriptError) Unwrap() error { return s.error }

// blame ties an error to the part of the script that starts at an offset.
func (s script) blame(err error, offset int) error {
	return scriptError{explain(err).Shifted(offset), s}
}

// explain is fault.From for the client's errors too. It adds the hints that only make sense on a command line.
func explain(err error) *fault.Error {
	remote, ok := errors.AsType[*client.Error](err)
	if !ok {
		return fault.From(err)
	}
	known := &fault.Error{Code: fault.Code(remote.Code), Message: err.Error(), Hint: remote.Hint, Position: remote.Position}
	var dial *net.OpError
	switch {
	case known.Hint != "":
	case errors.As(err, new(*tls.CertificateVerificationError)):
		known.Hint = "name its authority with --tls-ca"
	case errors.As(err, &dial) && dial.Op == "dial":
		known.Hint = "start one with freshet serve, name another with --server, or open a directory with --data"
	}
	return known
}

func printError(out io.Writer, err error) {
	known := explain(err)
	fmt.Fprintf(out, "error: %s\n", printableLines(known.Message))
	var located scriptError
	if errors.As(err, &located) && known.Position > 0 {
		printPlace(out, located.script, known.Position)
	}
	if known.Hint != "" {
		fmt.Fprintf(out, "hint: %s\n", printableLines(known.Hint))
	}
}

// typedPassword finds one in a URL or in a connector's option. An error of serve --init goes to the log.
var typedPassword = regexp.MustCompile(`(?i)://[^:/@'\s]*:([^'\s]*)@|\b(?:password|authorization)\s*=\s*'((?:[^']|'')*)'`)

// withoutPasswords keeps each byte in its place.
func withoutPasswords(text string) string {
	masked := []byte(text)
	for _, found := range typedPassword.FindAllStringSubmatchIndex(text, -1) {
		for i := max(found[2], found[4]); i < max(found[3], found[5]); i++ {
			masked[i] = 'x'
		}
	}
	return string(masked)
}

// printPlace shows a line of a script with a caret under a position.
func printPlace(out io.Writer, s script, position int) {
	const reach = 60 // of a long line, on each side of the caret
	at := place.Find(withoutPasswords(s.text), position)
	label := fmt.Sprintf("line %d: ", at.Line)
	if s.file != "" {
		label = fmt.Sprintf("%s:%d: ", s.file, at.Line)
	}
	before, after := strings.ReplaceAll(at.Before, "\t", "  "), strings.ReplaceAll(at.After, "\t", "  ")
	before = printable(label) + runewidth.TruncatePrefix(printable(before), reach, "...")
	fmt.Fprintf(out, "%s%s\n%*s^\n", before, runewidth.Truncate(printable(after), reach, "..."), runewidth.StringWidth(before), "")
}
