package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/freshetdb/freshet/test/program"
)

const (
	// By default, CSV text that a spreadsheet would run gains a quote, and some editors have such names.
	sqlPath     = "/v1/sql?escape_formulas=false"
	streamsPath = "/v1/streams/"
	streamPath  = streamsPath + "events"
)

// freshet is a server process with a data directory of its own.
type freshet struct {
	*daemon
	client
	bench *bench
	dir   string
	// flags and settings are added to the command line and the environment.
	flags, settings []string
}

func (b *bench) startFreshet() (*freshet, error) { return b.startWith(nil, nil) }

func (b *bench) startWith(flags, settings []string) (*freshet, error) {
	dir, err := os.MkdirTemp(b.scratch, "freshet")
	if err != nil {
		return nil, err
	}
	flushDisk()
	f := &freshet{bench: b, dir: dir, flags: flags, settings: settings}
	return f, f.start()
}

func (b *bench) openFreshet(s schema) (*freshet, error) {
	f, err := b.startFreshet()
	if err != nil {
		return nil, err
	}
	if err := f.declare(s); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *freshet) declare(s schema) error {
	statements := []string{"CREATE STREAM events (" + s.columns.freshet + ")"}
	for _, v := range s.views {
		var keys, aggregates []string
		for _, d := range v.keys {
			keys = append(keys, fmt.Sprintf(`%s AS "%s"`, d.sql.freshet, d.name))
		}
		for _, a := range v.aggregates {
			argument := v.of.freshet
			if a == count {
				argument = "*"
			}
			aggregates = append(aggregates, fmt.Sprintf("%s(%s) AS %s", aggregateFunctions[a].freshet, argument, a))
		}
		statements = append(statements,
			fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT %s, %s FROM events GROUP BY ALL", v.name, list(keys), list(aggregates)))
	}
	return queryAll(f, statements)
}

func (f *freshet) start() error {
	port, err := program.FreePort()
	if err != nil {
		return err
	}
	f.client = client{addr: "127.0.0.1:" + port}
	args := append([]string{"serve", "--data", f.dir, "--listen", f.addr, "--pg-listen", "", "--allow-dir", f.bench.scratch},
		strings.Fields(f.bench.serveFlags)...)
	cmd := f.bench.command(f.bench.binary, append(args, f.flags...)...)
	cmd.Env = append(os.Environ(), f.settings...)
	probe := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	d, err := program.Start(cmd, func() bool {
		response, err := probe.Get("http://" + f.addr + "/readyz")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	if err == nil {
		f.daemon = &daemon{d}
	}
	return err
}

func (f *freshet) stop() {
	f.client.close()
	f.Stop()
}

func (f *freshet) close() {
	f.stop()
	os.RemoveAll(f.dir)
}

func (f *freshet) selectView(v view, where string) string {
	return fmt.Sprintf("SELECT * FROM %s %s", v.name, where)
}

func (f *freshet) insert(file string) error { return postFile(&f.client, file) }

func (f *freshet) insertBulk(files []string) error {
	args := append(append([]string{"load", "events"}, files...), "--server", "http://"+f.addr)
	_, err := program.Output(f.bench.command(f.bench.binary, args...))
	return err
}

// compactedBytes stops the server, so that the catalog is at rest too.
func (f *freshet) compactedBytes() (float64, error) {
	if _, err := f.query("COMPACT"); err != nil {
		return 0, err
	}
	f.stop()
	var size int64
	err := fs.WalkDir(os.DirFS(f.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(path, "/")
		stored := top == "segments" || top == "partials" || strings.HasPrefix(top, "catalog.db")
		if err != nil || entry.IsDir() || !stored {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return float64(size), err
}
