package topology_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshetdb/freshet/topology"
)

// actAsBolt keeps a running sum. In a mode other than "good" it misbehaves on the tuple 2, once if the mode is a file's path.
func actAsBolt(mode string) {
	if mode == "mute" {
		os.Exit(3)
	}
	fmt.Print("\uFEFF{\"ready\": true}\r\n\r\n")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var in struct{ ID, Tuple, State int }
		if json.Unmarshal(lines.Bytes(), &in) != nil {
			os.Exit(4)
		}
		if in.Tuple == 2 && (!filepath.IsAbs(mode) || os.Mkdir(mode, 0o700) == nil) {
			switch filepath.Base(mode) {
			case "exit":
				os.Exit(5)
			case "hang":
				lines.Scan()
				_ = os.Mkdir(filepath.Join(mode, "outlived"), 0o700)
				time.Sleep(patience)
			case "chatter":
				fmt.Println("debugging")
			case "null":
				fmt.Println("null")
			case "greet":
				fmt.Println(`{"ready":true}`)
			case "stutter":
				fmt.Printf(`{"id":%d}`+"\n", in.ID)
			case "misspell":
				fmt.Println(`{"emits":[1]}`)
			case "mistype":
				fmt.Println(`{"emit":["one"]}`)
				continue
			case "refuse":
				fmt.Println(`{"emit":[1],"state":99,"error":"not today"}`)
				continue
			}
		}
		fmt.Printf(`{"id":%[4]d,"emit":[%[1]d],"emit_to":{"from":["task %[2]s"]},"task":%[3]d,"state":%[1]d}`+"\n",
			in.State+in.Tuple, os.Getenv("FRESHET_TASK"), in.Tuple%2, in.ID)
	}
}

func runSubprocess(t *testing.T, config topology.Config, program, mode string) error {
	flow := local(config)
	sums := topology.AddBolt(flow, "sum", 1, topology.Subprocess[int, int](program, "bolt", mode), (&numbers{end: 4}).add(flow).Global())
	got, from := addCatch(flow, "catch", 2, sums.Direct()), addCatch(flow, "from", 1, topology.Named[string](sums, "from").All())
	err := topology.Run(t.Context(), flow)
	if err == nil {
		got.want(t, "[[0 3] [1 6]]")
		from.want(t, "[[task 0 task 0 task 0 task 0]]")
	}
	return err
}

func TestASubprocessGetsOverAFailure(t *testing.T) {
	for _, mode := range []string{"good", "exit", "hang", "chatter", "null", "greet", "refuse"} {
		config := topology.Config{Tries: 100, Backoff: time.Microsecond, Timeout: 500 * time.Millisecond}
		marker := filepath.Join(t.TempDir(), mode)
		if err := runSubprocess(t, config, os.Args[0], marker); err != nil {
			t.Errorf("%s: %v", mode, err)
		}
		if _, err := os.Stat(filepath.Join(marker, "outlived")); err == nil {
			t.Error("a program that had timed out was asked to exit, and not killed")
		}
	}
}

func TestASubprocessThatKeepsFailingIsExplained(t *testing.T) {
	for mode, cause := range map[string]string{
		"mute": "open sum: start ", "exit": "ended without an answer (exit status 5)", "chatter": `it printed "debugging"`,
		"misspell": `unknown field "emits"`, "mistype": "cannot unmarshal string", "refuse": "not today",
	} {
		wantError(t, runSubprocess(t, topology.Config{Tries: 1}, os.Args[0], mode), cause)
	}
	wantError(t, runSubprocess(t, topology.Config{}, filepath.Join(t.TempDir(), "missing"), ""), "no such file")
}

func TestALineTooManyEndsTheRun(t *testing.T) {
	wantError(t, runSubprocess(t, topology.Config{}, os.Args[0], filepath.Join(t.TempDir(), "stutter")), "it printed the id 3 when asked 4")
}
