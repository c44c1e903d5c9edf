// Package file follows the files that a pattern of paths matches.
//
// A position belongs to some content, not to a name: it is a track, which holds checksums of all that was read. Each
// round lists the files (scan.go), finds the track of those that are new or were rewritten (identify.go), and reads
// on (read.go). So a file that is renamed, copied or compressed is read once.
package file

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/retry"
	"github.com/freshetdb/freshet/internal/source"
)

// Tuning holds times and sizes. A zero field takes its default.
type Tuning struct {
	// Settle (1 s) is how long a file must stand still for its last record, or a file that is read whole, to count as written.
	Settle time.Duration
	// Linger (30 s) is how long a quiet file is followed after it has left the pattern, since its writer may not know yet.
	Linger time.Duration
	// Memory (7 days) is how long the track of a vanished file is kept.
	Memory time.Duration
	// Files (100,000) bounds the files that match, and apart from them the tracks of vanished ones. Open (256) bounds those kept open.
	Files, Open int
	// ChunkBytes (8 MiB) are read at a time, and CommitBytes (32 MiB) end a commit.
	ChunkBytes, CommitBytes int64
}

type fileSource struct {
	Tuning
	glob   glob
	format decode.Options
	every  time.Duration
	// finishedAfter is how long a last line waits for its newline, or 0 for ever.
	finishedAfter time.Duration
}

// Connector makes file sources.
func Connector(t Tuning) source.Connector {
	t = Tuning{
		Settle: cmp.Or(t.Settle, time.Second), Linger: cmp.Or(t.Linger, 30*time.Second), Memory: cmp.Or(t.Memory, 7*24*time.Hour),
		Files: cmp.Or(t.Files, 100_000), Open: cmp.Or(t.Open, 256), ChunkBytes: cmp.Or(t.ChunkBytes, 8<<20), CommitBytes: cmp.Or(t.CommitBytes, 32<<20),
	}
	return func(settings *connector.Settings, folder connector.Folder) source.Source {
		s := &fileSource{Tuning: t, glob: glob{folder, filepath.Clean(settings.Required("path", "'logs/*.log'"))}}
		settings.Fail("path", s.glob.check())
		s.every, s.finishedAfter = settings.Interval("every", 100*time.Millisecond), settings.Interval("finished_after", 0)
		s.format = source.Format(settings)
		return s
	}
}

// follower is one run of the source.
type follower struct {
	*fileSource
	in     *source.Intake
	files  map[node]*file
	tracks *tracks
	// trouble is why the last listing was incomplete, and listing how long it took.
	trouble error
	listing time.Duration
	buffer  []byte
}

// Run implements source.Source.
func (s *fileSource) Run(ctx context.Context, in *source.Intake) (err error) {
	w := &follower{fileSource: s, in: in, files: map[node]*file{}}
	if w.tracks, err = loadTracks(in); err != nil {
		return err
	}
	defer func() {
		for _, f := range w.files {
			f.close()
		}
	}()
	for ctx.Err() == nil {
		changed, err := w.scan(ctx)
		if err == nil && changed {
			_, err = w.scan(ctx) // see file.visible
		}
		if err != nil {
			return err
		}
		w.report()
		more, err := w.read(ctx)
		if err != nil {
			return err
		}
		if w.report(); !more {
			retry.Sleep(ctx, max(s.every, 20*w.listing)) // so that watching many files takes little of a core
		}
	}
	return ctx.Err()
}

func (w *follower) report() {
	var lag, troubled int64
	var first *file
	for _, f := range w.files {
		if lag += f.unread(); f.trouble != nil && f.unread() > 0 {
			if troubled++; first == nil || f.path < first.path {
				first = f
			}
		}
	}
	switch w.in.SetLag(lag); {
	case w.trouble != nil:
		w.in.Trouble(w.trouble)
	case troubled > 1:
		w.in.Trouble(fmt.Errorf("%d files cannot be read; %s: %w", troubled, first.path, first.trouble))
	case troubled == 1:
		w.in.Trouble(fmt.Errorf("%s: %w", first.path, first.trouble))
	default:
		w.in.Working()
	}
}

// formatOf goes by the name that a file first had, if the options do not say.
func (w *follower) formatOf(name string) decode.Options {
	format := w.format
	if format.Format == "" && format.ImpliedFormat() == "" {
		format.Format = decode.OptionsForFile(name).Format
	}
	return format
}
