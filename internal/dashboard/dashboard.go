// Package dashboard keeps the console's dashboards in the catalog. It never runs their SQL.
package dashboard

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/fault"
)

const (
	// MaxBytes bounds a dashboard's JSON, as it is sent.
	MaxBytes = 256 << 10

	maxDashboards     = 200
	maxPanels         = 48
	maxNameCharacters = 100
	fullWidth         = 4
)

var kinds = []string{"table", "line", "bar", "number"}

// Dashboard is a named list of panels.
type Dashboard struct {
	Name string `json:"name"`
	// Version is random, so that a dashboard which was deleted and made again matches no earlier one.
	Version   string    `json:"version"`
	UpdatedAt time.Time `json:"updated_at"`
	Author    string    `json:"author"`
	Panels    []Panel   `json:"panels"`
}

// Panel is a query, and how to draw it.
type Panel struct {
	Title string `json:"title"`
	Kind  string `json:"kind"`
	SQL   string `json:"sql"`
	// Width is in quarters of the page. Zero leaves it to the console.
	Width int `json:"width,omitempty"`
}

// Summary is a dashboard's line in the list.
type Summary struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
	Author    string    `json:"author"`
	Panels    int       `json:"panels"`
}

// checkName admits what can be one segment of an address.
func checkName(name string) error {
	if strings.Trim(name, ".") == "" || name != strings.TrimSpace(name) || !utf8.ValidString(name) ||
		utf8.RuneCountInString(name) > maxNameCharacters || strings.Contains(name, "/") || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.Invalid, "a dashboard cannot be named %.120q", name).
			WithHint("use up to %d characters, not only dots, with no slash and no space at either end", maxNameCharacters)
	}
	return nil
}

func (d *Dashboard) check() error {
	if len(d.Panels) > maxPanels {
		return fault.New(fault.TooLarge, "a dashboard can have %d panels, not %d", maxPanels, len(d.Panels)).WithHint("start another dashboard")
	}
	for i, panel := range d.Panels {
		switch {
		case !slices.Contains(kinds, panel.Kind):
			return fault.New(fault.Invalid, "panel %d has the kind %.40q", i+1, panel.Kind).WithHint("the kinds are %s", strings.Join(kinds, ", "))
		case strings.TrimSpace(panel.SQL) == "":
			return fault.New(fault.Invalid, "panel %d has no SQL", i+1).WithHint("give it one SELECT")
		case panel.Width < 0 || panel.Width > fullWidth:
			return fault.New(fault.Invalid, "panel %d has the width %d", i+1, panel.Width).WithHint("a width is 1 to %d quarters of the page", fullWidth)
		}
	}
	return checkName(d.Name)
}
