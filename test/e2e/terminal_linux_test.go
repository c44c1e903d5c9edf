package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal is a command running in a pseudo-terminal.
type terminal struct {
	t       *testing.T
	process *exec.Cmd
	keys    *os.File
	unread  string
}

func openTerminal(t *testing.T, args ...string) *terminal {
	return inTerminal(t, command(t, binary, args...))
}

func inTerminal(t *testing.T, c *exec.Cmd) *terminal {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	must(err)
	t.Cleanup(func() { keys.Close() })
	must(unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(int(keys.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 200}))
	number, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	must(err)
	device, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(err)
	defer device.Close()

	c.Env, c.SysProcAttr = append(c.Env, "TERM=xterm"), &syscall.SysProcAttr{Setsid: true, Setctty: true}
	c.Stdin, c.Stdout, c.Stderr = device, device, device
	must(c.Start())
	return &terminal{t: t, process: c, keys: keys}
}

// await reads until each text has been shown, in order.
func (term *terminal) await(texts ...string) {
	term.t.Helper()
	buffer := make([]byte, 4096)
	for _, text := range texts {
		for !strings.Contains(term.unread, text) {
			n, err := term.keys.Read(buffer)
			if term.unread += string(buffer[:n]); err != nil {
				term.t.Fatalf("no %q in %q", text, term.unread)
			}
		}
		_, term.unread, _ = strings.Cut(term.unread, text)
	}
}

func (term *terminal) press(keys string, thenShown ...string) {
	term.t.Helper()
	if _, err := term.keys.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
	term.await(thenShown...)
}

func (term *terminal) awaitCleanExit() {
	term.t.Helper()
	if err := term.process.Wait(); err != nil {
		term.t.Fatal(err)
	}
}

func TestShell(t *testing.T) {
	const ready, up, controlC, controlD = "freshet> ", "\x1b[A", "\x03", "\x04"
	s := serve(t)
	s.query("CREATE STREAM readings (temperature INT); INSERT INTO readings VALUES (4711)")
	args := []string{"sql", "--server", s.url, "--history", filepath.Join(t.TempDir(), "history")}

	term := openTerminal(t, args...)
	term.await(ready)
	term.press("\\d readings\r", "temperature", "(1 row)", ready)
	term.press("FROM nowhere;\r", "error:", "^", ready)
	term.press("DROP STREAM readings", "DROP STREAM readings")
	term.press(controlC, "^C\r\n", ready)
	term.press("select tempe\t\r", "      -> ")
	term.press("from rea\t;\r", "4711", "(1 row)", ready)
	term.press(controlD)
	term.awaitCleanExit()

	term = openTerminal(t, args...)
	term.await(ready)
	term.press(up+"\r", "select temperature from readings;", "4711", "(1 row)", ready)
	term.press("\\q\r")
	term.awaitCleanExit()
}

func TestLoadShowsProgress(t *testing.T) {
	s := serve(t)
	term := openTerminal(t, "load", "--server", s.url, "--create", "events", writeFile(t, "a.json", `{"n":1}`), "-")
	term.await("100%")
	term.press(`{"n":2}`+"\n\x04", "stdin: 1 row", "2 rows from 2 files")
	term.awaitCleanExit()
}
