package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"github.com/freshetdb/freshet/test/program"
)

// findInitdb returns the system's PostgreSQL, or else conda-forge's.
func (b *bench) findInitdb() (program.Installation, error) {
	if initdb, err := program.Find("initdb"); err == nil && exists(initdb.Beside("pgbench").Path) {
		return initdb, nil
	}
	path, err := b.installConda("postgres", "initdb", "postgresql")
	return program.Installation{Path: path}, err
}

// startPostgres runs a new server, which syncs each transaction, until it is stopped.
func (b *bench) startPostgres() (_ *program.Postgres, stop func(), err error) {
	initdb, err := b.findInitdb()
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(b.cache, "pgdata")
	if err != nil {
		return nil, nil, err
	}
	var server *program.Daemon
	cluster, err := program.NewPostgres(b.ctx, initdb, dir)
	if err == nil {
		flushDisk()
		server, err = cluster.Start(b.ctx, "shared_buffers=512MB", "max_wal_size=4GB")
	}
	if err != nil {
		os.RemoveAll(dir)
		return nil, nil, err
	}
	return cluster, func() { server.Stop(); os.RemoveAll(dir) }, nil
}

// postgresRate runs prepared single-row inserts, each synced, against a new cluster.
func (b *bench) postgresRate() (float64, error) {
	cluster, stop, err := b.startPostgres()
	if err != nil {
		return 0, err
	}
	defer stop()
	return b.runPgbench(func(name string, args ...string) *exec.Cmd { return cluster.Command(b.ctx, name, args...) })
}

func (b *bench) runPgbench(command func(string, ...string) *exec.Cmd) (float64, error) {
	job, err := script(b.scratch, "insert.pgbench")
	if err != nil {
		return 0, err
	}
	const table = "CREATE TABLE events (ts timestamptz, sensor text, region text, status int, value float8, user_id bigint)"
	if _, err := program.Output(command("psql", "-Xc", table)); err != nil {
		return 0, err
	}
	summary, err := program.Output(command("pgbench", "-n", "-M", "prepared", "-f", job, "-c", strconv.Itoa(singleConnections),
		"-j", strconv.Itoa(max(1, runtime.NumCPU()/2)), "-T", fmt.Sprint(singleDuration.Seconds())))
	if err != nil {
		return 0, err
	}
	inserted, err := numberAfter(summary, "actually processed:")
	if err != nil {
		return 0, err
	}
	counted, err := program.Output(command("psql", "-XAtc", "SELECT count(*) FROM events"))
	if err != nil {
		return 0, err
	}
	if stored, err := numberAfter(counted, ""); err != nil || stored != inserted {
		return 0, fmt.Errorf("wrong answer: %.0f rows were inserted, but the count is %q", inserted, counted)
	}
	return numberAfter(summary, "tps =")
}
