//go:build full

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/test/program"
)

// subjectDir is set in a process that a test has started, to do the part of it that is watched or hemmed in.
var subjectDir = os.Getenv("FRESHET_TEST_SUBJECT")

// runSubject runs the test again in another process, through a command.
func runSubject(t *testing.T, dir string, through func(args ...string) *exec.Cmd) {
	t.Helper()
	cmd := through(os.Args[0], "-test.run=^"+strings.Split(t.Name(), "/")[0]+"$")
	cmd.Env = append(cmd.Environ(), "FRESHET_TEST_SUBJECT="+dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, program.Tail(output))
	}
}

// traced runs commands under strace, which writes to a file.
func traced(t *testing.T, options ...string) (through func(args ...string) *exec.Cmd, trace string) {
	strace, err := program.Find("strace")
	if err != nil {
		t.Fatal(err)
	}
	trace = filepath.Join(t.TempDir(), "trace")
	return func(args ...string) *exec.Cmd {
		return strace.Command(t.Context(), append(append(options, "-f", "-qq", "--seccomp-bpf", "-e", "signal=none", "-o", trace), args...)...)
	}, trace
}

func TestAFailedSyncIsNeverAcknowledged(t *testing.T) {
	small, large := faultScenario[0], faultScenario[1]
	if subjectDir != "" {
		db := openAt(t, faultConfig(subjectDir))
		for range 3 {
			if large.run(db) == nil {
				t.Error("the write was acknowledged")
			}
		}
		db.expectDone(1)
		return // as a crash would
	}
	for _, failing := range []string{"segments", "catalog.db-wal"} {
		t.Run(failing, func(t *testing.T) {
			db := openAt(t, faultConfig(newFaultDir(t)))
			if err := small.run(db); err != nil {
				t.Fatal(err)
			}
			db.close()
			through, _ := traced(t, "-P", filepath.Join(db.config.Dir, failing), "-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO")
			runSubject(t, db.config.Dir, through)
			db.start()
			defer db.close()
			db.expectDone(1)
			db.finishScenario(1)
			db.expectSound()
		})
	}
}

func TestAFullDiskRefusesWritesAndRecovers(t *testing.T) {
	if subjectDir == "" {
		runSubject(t, t.TempDir(), func(args ...string) *exec.Cmd {
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			// In namespaces of its own, any user may mount a small disk.
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
			return cmd
		})
		return
	}
	const room = 16 << 20
	if err := syscall.Mount("small", subjectDir, "tmpfs", 0, fmt.Sprint("size=", room)); err != nil {
		t.Fatal(err)
	}
	db, ballast := openAt(t, faultConfig(filepath.Join(subjectDir, "data"))), filepath.Join(subjectDir, "ballast")
	defer db.close()
	db.rows(faultSetUp)
	for done, step := range faultScenario {
		// This leaves the catalog no room inside its files.
		db.restart()
		if err := os.WriteFile(ballast, make([]byte, room), 0o600); !fault.Is(err, fault.DiskFull) {
			t.Fatalf("filling the disk gave %v", err)
		}
		if err := step.run(db); !fault.Is(err, fault.DiskFull) && (err != nil || step.after != "") {
			t.Fatalf("on a full disk, step %d gave %v", done, err)
		}
		db.expect(faultState, stateAfter(done))
		db.restart()
		db.expect(faultState, stateAfter(done))
		_ = step.run(db) // so that it is the process that failed which recovers
		if err := os.Remove(ballast); err != nil {
			t.Fatal(err)
		}
		if err := step.run(db); err != nil {
			t.Fatalf("with room again, step %d gave %v", done, err)
		}
	}
	db.expect(faultState, stateAfter(len(faultScenario)))
	db.expectSound()
}
