package main

import (
	"errors"
	"fmt"
	"io"
	"log"
)

// unit prints a figure.
type unit func(float64) string

func perSecond(x float64) string {
	if x < 100_000 {
		return fmt.Sprintf("%.0f events/s", x)
	}
	return fmt.Sprintf("%.2f M events/s", x/1e6)
}

func milliseconds(x float64) string { return fmt.Sprintf("%.1f ms", x*1000) }
func mebibytes(x float64) string    { return fmt.Sprintf("%.0f MiB", x/(1<<20)) }
func kibibytes(x float64) string    { return fmt.Sprintf("%.1f KiB", x/(1<<10)) }
func whole(x float64) string        { return fmt.Sprintf("%.0f", x) }
func bytesEach(x float64) string    { return fmt.Sprintf("%.2f B/event", x) }

func quantity(events int) string { return fmt.Sprintf("%g M", float64(events)/1e6) }

// target bounds the ratio of Freshet's figure to the one beside it.
type target struct {
	ratio   float64
	ceiling bool
}

// noTarget marks a row that only informs.
var noTarget target

func atLeast(ratio float64) target { return target{ratio, false} }
func atMost(ratio float64) target  { return target{ratio, true} }

func (t target) met(ratio float64) bool {
	if t.ceiling {
		return ratio <= t.ratio
	}
	return ratio >= t.ratio
}

func (t target) String() string {
	if t == noTarget {
		return "-"
	}
	if t.ceiling {
		return fmt.Sprintf("≤ %.2fx", t.ratio)
	}
	return fmt.Sprintf("≥ %.2fx", t.ratio)
}

// report is the Markdown table, printed a row at a time.
type report struct {
	out            io.Writer
	missed, broken int
}

func (r *report) header() {
	fmt.Fprintln(r.out, "| measure | Freshet | beside | its figure | ratio | target | result |\n|---|---|---|---|---|---|---|")
}

func (r *report) row(measure string, u unit, ours figure, beside system, theirs figure, t target) {
	broken := r.broken
	left, right := r.cell(measure+": Freshet", u, ours), r.cell(measure+": "+string(beside), u, theirs)
	ratio, result := "-", "-"
	switch {
	case r.broken > broken:
		result = "ERROR"
	case theirs.err == nil && t == noTarget:
		ratio = fmt.Sprintf("%.2fx", ours.value/theirs.value)
	case theirs.err == nil:
		ratio, result = fmt.Sprintf("%.2fx", ours.value/theirs.value), "pass"
		if !t.met(ours.value / theirs.value) {
			result = "FAIL"
			r.missed++
		}
	}
	fmt.Fprintf(r.out, "| %s | %s | %s | %s | %s | %s | %s |\n", measure, left, beside, right, ratio, t, result)
}

// note is a row with nothing beside it.
func (r *report) note(measure, text string) {
	fmt.Fprintf(r.out, "| %s | %s | - | - | - | - | - |\n", measure, text)
}

func (r *report) cell(label string, u unit, f figure) string {
	switch {
	case f.err == nil:
		return u(f.value)
	case errors.Is(f.err, errNotRun):
		return "not run"
	}
	r.fail(label, f.err)
	return "error"
}

func (r *report) fail(label string, err error) {
	log.Printf("%s: %v", label, err)
	r.broken++
}
