package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Installation is where a program is: on the system, or where `make test-full` has put its package.
type Installation struct {
	Path string
	// libraries are those that were unpacked with it.
	libraries []string
}

// Find looks for a program, such as kcat.
func Find(name string) (Installation, error) {
	if path, err := exec.LookPath(name); err == nil {
		// Debian links PostgreSQL's clients to one wrapper, which goes by the link's name.
		if path, err = filepath.EvalSymlinks(path); filepath.Base(path) != "pg_wrapper" {
			return Installation{Path: path}, err
		}
	}
	for i, root := range roots() {
		paths := slices.Concat(matches(root, "usr/lib/postgresql/*/bin/"+name), matches(root, "usr/lib/jvm/*/bin/"+name), matches(root, "usr/*bin/"+name),
			matches(root, "conda/bin/"+name))
		if len(paths) > 0 && i == 0 {
			return Installation{Path: paths[0]}, nil
		} else if len(paths) > 0 {
			return Installation{paths[0], append(matches(root, "usr/lib/*-linux-*"), matches(root, "lib/*-linux-*")...)}, nil
		}
	}
	return Installation{}, fmt.Errorf("%s is not installed; make test-full fetches it", name)
}

// FindFile looks for a file of a Debian package, by its path from the root.
func FindFile(path string) (string, error) {
	for _, root := range roots() {
		if paths := matches(root, path); len(paths) > 0 {
			return paths[0], nil
		}
	}
	return "", fmt.Errorf("/%s is not installed; make test-full fetches it", path)
}

// roots lists the system's, then those of unpacked packages.
func roots() []string {
	_, source, _, _ := runtime.Caller(0)
	return slices.Concat([]string{"/"}, matches(filepath.Dir(source), "../../.cache/debian/*"), matches("/var/cache/freshet-tests", "*"))
}

func matches(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern)) // the patterns are well formed
	return paths
}

// Beside returns another program of the same package, by its path from this one's directory.
func (i Installation) Beside(path string) Installation {
	return Installation{filepath.Join(filepath.Dir(i.Path), path), i.libraries}
}

// Command prepares the program, with none of the user's settings.
func (i Installation) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, i.Path, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + strings.Join(i.libraries, ":")}
	return cmd
}
