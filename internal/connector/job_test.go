package connector

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// stumbler reaches the other side, and then fails.
type stumbler struct {
	Driver
	runs int
}

func (s *stumbler) Run(_ context.Context, _ *Definition, status *Status) error {
	s.runs++
	status.Working()
	return errors.New("division by zero")
}

func TestFailureAfterAnAnswerBacksOffAndIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		driver := new(stumbler)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		(&Manager{Config: Config{Driver: driver, Logger: slog.New(slog.NewTextHandler(&log, nil))}}).keepRunning(ctx, &Definition{}, new(Status))
		if lines := strings.Count(log.String(), "\n"); driver.runs > 25 || lines != 1 {
			t.Errorf("a minute had %d runs and %d lines of log", driver.runs, lines)
		}
	})
}
