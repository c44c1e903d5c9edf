// Package spark gives tests a real Spark, behind Spark Connect, on loopback.
package spark

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	client "github.com/freshetdb/freshet/internal/view/spark"
	"github.com/freshetdb/freshet/test/program"
)

// javaOptions suit short lives on a small machine. Every JVM inherits them, the executors too.
const javaOptions = "-Xms32m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true " +
	"-Dspark.master.rest.enabled=false"

// Cluster is a running Spark.
type Cluster struct {
	// Address is sc://HOST:PORT.
	Address string

	server    *client.Server
	home, dir string
	java      program.Installation
	env       []string
	// daemons has the workers, the server, then any master.
	daemons []*program.Daemon
}

// Start runs a standalone master with some workers of one core each or, with none, all of Spark in one JVM.
// Tasks inherit env, in which PATH may be set.
func Start(ctx context.Context, workers int, env ...string) (_ *Cluster, err error) {
	c := &Cluster{env: env, daemons: make([]*program.Daemon, workers+2)}
	if c.home, err = program.FindFile("conda/pyspark"); err != nil {
		return nil, err
	}
	if c.java, err = program.Find("java"); err != nil {
		return nil, err
	}
	if c.dir, err = os.MkdirTemp("", "freshet-spark"); err != nil {
		return nil, err
	}
	if err := c.start(ctx, workers); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, workers int) error {
	master := "local[2]"
	if workers > 0 {
		port, err := program.FreePort()
		if err != nil {
			return err
		}
		master = "spark://127.0.0.1:" + port
		c.daemons[workers+1], err = c.run(ctx, func() bool { return listens(port) },
			"org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port, "--webui-port", "0")
		if err != nil {
			return err
		}
	}
	var starts errgroup.Group
	for i := range workers {
		starts.Go(func() (err error) {
			dir := filepath.Join(c.dir, fmt.Sprint("worker", i))
			c.daemons[i], err = c.run(ctx, func() bool { return hasExecutor(dir) }, "org.apache.spark.deploy.worker.Worker",
				"--host", "127.0.0.1", "--webui-port", "0", "--cores", "1", "--memory", "1g", "--work-dir", dir, master)
			return err
		})
	}
	starts.Go(func() (err error) {
		c.daemons[workers], err = c.startServer(ctx, master)
		return err
	})
	return starts.Wait()
}

func (c *Cluster) startServer(ctx context.Context, master string) (*program.Daemon, error) {
	port, err := program.FreePort()
	if err != nil {
		return nil, err
	}
	c.Address = "sc://127.0.0.1:" + port
	if c.server, err = client.Open(c.Address); err != nil {
		return nil, err
	}
	args := []string{"org.apache.spark.deploy.SparkSubmit", "--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", master}
	for _, setting := range []string{
		"connect.grpc.binding.address=127.0.0.1", "connect.grpc.binding.port=" + port, "driver.host=127.0.0.1", "ui.enabled=false",
		"executor.memory=512m", "sql.shuffle.partitions=2", "sql.session.timeZone=UTC", "sql.catalogImplementation=in-memory",
	} {
		args = append(args, "--conf", "spark."+setting)
	}
	return c.run(ctx, func() bool { return listens(port) }, append(args, "spark-internal")...)
}

func (c *Cluster) run(ctx context.Context, ready func() bool, args ...string) (*program.Daemon, error) {
	cmd := program.Installation{Path: filepath.Join(c.home, "bin", "spark-class")}.Command(context.WithoutCancel(ctx), args...)
	cmd.Env = slices.Concat(c.java.Command(ctx).Env, []string{
		"JAVA_HOME=" + filepath.Dir(filepath.Dir(c.java.Path)), "JAVA_TOOL_OPTIONS=" + javaOptions, "SPARK_HOME=" + c.home, "SPARK_SCALA_VERSION=2.13",
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1", "SPARK_LOCAL_DIRS=" + c.dir, "SPARK_DAEMON_MEMORY=600m", "TMPDIR=" + c.dir,
	}, c.env)
	cmd.Dir, cmd.SysProcAttr = c.dir, &syscall.SysProcAttr{Setpgid: true}
	return program.Start(cmd, func() bool {
		time.Sleep(100 * time.Millisecond)
		return ready()
	})
}

func listens(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	return err == nil && conn.Close() == nil
}

func hasExecutor(workDir string) bool {
	logs, _ := filepath.Glob(filepath.Join(workDir, "app-*", "*", "stderr")) // the pattern is well formed
	return slices.ContainsFunc(logs, func(path string) bool {
		log, err := os.ReadFile(path)
		return err == nil && strings.Contains(string(log), "Successfully registered with driver")
	})
}

// Query returns the rows of a query in Spark's SQL, as JSON objects.
func (c *Cluster) Query(ctx context.Context, sql string) (rows []string, err error) {
	dir, err := os.MkdirTemp(c.dir, "rows")
	if err != nil {
		return nil, err
	}
	if err := c.server.Execute(ctx, fmt.Sprintf("INSERT OVERWRITE DIRECTORY '%s' USING json %s", dir, sql), func(int) {}); err != nil {
		return nil, err
	}
	parts, _ := filepath.Glob(filepath.Join(dir, "part-*"))
	for _, part := range parts {
		text, err := os.ReadFile(part)
		if err != nil {
			return nil, err
		}
		rows = append(rows, strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })...)
	}
	return rows, nil
}

// KillWorker ends one as a power cut would, with its executor and their tasks.
func (c *Cluster) KillWorker(i int) { c.kill(i) }

// KillServer ends the Spark Connect server.
func (c *Cluster) KillServer() { c.kill(len(c.daemons) - 2) }

func (c *Cluster) kill(i int) {
	if daemon := c.daemons[i]; daemon != nil {
		_ = syscall.Kill(-daemon.Process.Pid, syscall.SIGKILL) // its group may have ended
		daemon.StopWith(syscall.SIGKILL)
		c.daemons[i] = nil
	}
}

// Close kills everything, and removes its files.
func (c *Cluster) Close() {
	for i := range c.daemons {
		c.kill(i)
	}
	os.RemoveAll(c.dir)
}
