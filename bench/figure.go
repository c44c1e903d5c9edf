package main

import (
	"errors"
	"math"
	"slices"
)

var errNotRun = errors.New("the peer is turned off, or cannot run this")

// figure is a measurement, or the reason why there is none.
type figure struct {
	value float64
	err   error
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is the least value that the given percentage of all do not exceed.
func percentile(values []float64, percent float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(float64(len(values))*percent/100))-1]
}

// samples gathers the runs of one measurement. One failure spoils them all.
type samples struct {
	values []float64
	err    error
}

func (s *samples) add(value float64, err error) {
	s.values = append(s.values, value)
	if s.err == nil {
		s.err = err
	}
}

func (s *samples) figure() figure {
	if s.err != nil {
		return figure{err: s.err}
	}
	return figure{value: median(s.values)}
}

// repeat gives the median of --runs runs.
func (b *bench) repeat(sys system, run func() (float64, error)) figure {
	if sys != freshetSystem && b.noPeers {
		return figure{err: errNotRun}
	}
	var s samples
	for len(s.values) < b.runs && s.err == nil {
		s.add(run())
	}
	return s.figure()
}

// inTurn repeats several measures, one run of each at a time, so that the machine's drift falls on them alike.
func (b *bench) inTurn(runs []func() (float64, error)) []figure {
	taken := make([]samples, len(runs))
	for range b.runs {
		for i, run := range runs {
			if taken[i].err == nil {
				taken[i].add(run())
			}
		}
	}
	figures := make([]figure, len(runs))
	for i := range taken {
		figures[i] = taken[i].figure()
	}
	return figures
}
