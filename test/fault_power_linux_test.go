//go:build full

package test

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// doneMark is what the subject prints when a step has been acknowledged.
const doneMark = "a step is done\n"

// TestPowerLoss records the system calls of the scenario, SQLite's and DuckDB's too, and replays them on a disk that keeps only what was synced.
func TestPowerLoss(t *testing.T) {
	if subjectDir != "" {
		db := openAt(t, faultConfig(filepath.Join(subjectDir, "data")))
		db.rows(faultSetUp)
		for _, step := range faultScenario {
			fmt.Print(doneMark)
			if err := step.run(db); err != nil {
				t.Fatal(err)
			}
		}
		fmt.Print(doneMark)
		db.close()
		return
	}
	root := t.TempDir()
	through, trace := traced(t, "-y", "-xx", "-s", "1000000", "-e", "status=successful",
		"-e", "trace=/^(open|mkdir|rename|unlink|rmdir|p?write|ftruncate|fallocate|f(data)?sync|link|symlink)")
	runSubject(t, root, through)
	lines, err := os.Open(trace)
	if err != nil {
		t.Fatal(err)
	}
	defer lines.Close()

	d, calls := &lossyDisk{root: root, files: map[string]*lossyFile{root: {isDir: true}}, synced: map[string]*lossyFile{}}, bufio.NewScanner(lines)
	calls.Buffer(nil, 8<<20)
	done, moments, tried := -1, 0, 0
	for calls.Scan() {
		c := readCall(t, calls.Text())
		acknowledged := c.name == "write" && slices.Contains(c.args, doneMark)
		if acknowledged {
			done++
		}
		if matters := d.apply(t, c); done < 0 || !matters && !acknowledged {
			continue
		}
		if moments++; moments%faultStride() != 0 && !acknowledged {
			continue
		}
		// A file system may keep any change of names that was not synced, and so keep a deletion without what came before it.
		for _, names := range slices.CompactFunc([]map[string]*lossyFile{d.stored(d.synced), d.stored(d.files)}, maps.Equal) {
			tried++
			blame := placed{t, func() string { return fmt.Sprintf("after %s, at moment %d", c.name, moments) }}
			db := openAt(blame, faultConfig(filepath.Join(d.image(t, names), "data")))
			db.expectDone(done)
			db.expectSound()
			db.close()
		}
	}
	if t.Logf("%d disks at %d moments", tried, moments); calls.Err() != nil || done != len(faultScenario) {
		t.Fatalf("the trace has %d steps: %v", done, calls.Err())
	}
}

// call is a line of strace's. A descriptor among its arguments, or as its result, is spelt as its path.
type call struct {
	name, result string
	args         []string
}

func readCall(t *testing.T, line string) call {
	name, rest, _ := strings.Cut(strings.TrimLeft(line, "0123456789 "), "(")
	end := strings.LastIndex(rest, "= ")
	if end < 0 {
		t.Fatalf("strace wrote %.200s", line)
	}
	c := call{name: name, result: plainArgument(rest[end+2:])}
	for arg := range strings.SplitSeq(strings.TrimRight(rest[:end], ") "), ", ") {
		c.args = append(c.args, plainArgument(arg))
	}
	return c
}

func plainArgument(arg string) string {
	if _, path, is := strings.Cut(arg, "<"); is {
		path, _, _ = strings.Cut(path, ">")
		arg = `"` + path + `"`
	}
	if text, err := strconv.Unquote(arg); err == nil {
		return text
	}
	return arg
}

// lossyDisk has each file by the path that it has now, and by the one that the last sync of its directory gave it.
type lossyDisk struct {
	root          string
	files, synced map[string]*lossyFile
}

type lossyFile struct {
	isDir        bool
	data, synced []byte
}

func (f *lossyFile) resize(size int) {
	f.data = append(f.data, make([]byte, max(size-len(f.data), 0))...)[:size]
}

func (f *lossyFile) write(at int, data string) {
	f.resize(max(len(f.data), at+len(data)))
	copy(f.data[at:], data)
}

// apply reports whether a call may change what a loss of power leaves.
func (d *lossyDisk) apply(t *testing.T, c call) bool {
	if !slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, d.root) }) {
		return false
	}
	at := func(i int) string { // for the calls that take a directory and a name
		if filepath.IsAbs(c.args[i+1]) {
			return c.args[i+1]
		}
		return filepath.Join(c.args[i], c.args[i+1])
	}
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	switch file := d.files[c.args[0]]; c.name {
	case "open", "openat":
		if d.files[c.result] == nil || slices.ContainsFunc(c.args, func(arg string) bool { return strings.Contains(arg, "O_TRUNC") }) {
			d.files[c.result] = &lossyFile{}
		}
	case "mkdirat":
		d.files[at(0)] = &lossyFile{isDir: true}
	case "write":
		file.write(len(file.data), c.args[1][:number(c.result)])
	case "pwrite64":
		file.write(number(c.args[3]), c.args[1][:number(c.result)])
	case "ftruncate":
		file.resize(number(c.args[1]))
	case "rename":
		d.rename(c.args[0], c.args[1])
	case "renameat", "renameat2":
		d.rename(at(0), at(2))
	case "unlink":
		delete(d.files, c.args[0])
		return true
	case "unlinkat":
		delete(d.files, at(0))
		return true
	case "fsync", "fdatasync":
		d.sync(c.args[0], file)
		return true
	default:
		t.Fatalf("the disk does not know the call %s", c.name)
	}
	return false
}

func (d *lossyDisk) rename(from, to string) {
	d.files[to] = d.files[from]
	delete(d.files, from)
}

func (d *lossyDisk) sync(path string, file *lossyFile) {
	if file.synced = slices.Clone(file.data); !file.isDir {
		return
	}
	maps.DeleteFunc(d.synced, func(name string, _ *lossyFile) bool { return filepath.Dir(name) == path })
	for name, child := range d.files {
		if filepath.Dir(name) == path {
			d.synced[name] = child
		}
	}
}

// stored leaves out the temporary files, and those in a directory that is itself lost.
func (d *lossyDisk) stored(names map[string]*lossyFile) map[string]*lossyFile {
	kept := map[string]*lossyFile{}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		if dir := filepath.Dir(path); (dir == d.root || kept[dir] != nil) && filepath.Base(dir) != "freshet-tmp" {
			kept[path] = names[path]
		}
	}
	return kept
}

// image writes out what was synced of some files.
func (d *lossyDisk) image(t *testing.T, kept map[string]*lossyFile) string {
	dir := t.TempDir()
	for _, path := range slices.Sorted(maps.Keys(kept)) {
		var err error
		if target := filepath.Join(dir, strings.TrimPrefix(path, d.root)); kept[path].isDir {
			err = os.Mkdir(target, 0o700)
		} else {
			err = os.WriteFile(target, kept[path].synced, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
