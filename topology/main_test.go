package topology_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/topology"
)

// afterTests stops the servers that tests share.
var afterTests = func() {}

// TestMain lets the tests' own binary be a subprocess bolt, or a topology to kill.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "bolt":
		actAsBolt(os.Args[2])
	case len(os.Args) > 4 && os.Args[1] == "tally":
		fmt.Fprintln(os.Stderr, actAsTopology(os.Args[2], os.Args[3], os.Args[4]))
		os.Exit(1)
	default:
		m.Run()
		afterTests()
	}
}

func actAsTopology(url, token, part string) error {
	db, err := client.New(client.Config{URL: url, Token: token})
	if err != nil {
		return err
	}
	index, _ := strconv.Atoi(part)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	config := topology.Config{Name: "tally", Client: db, Logger: quiet, MaxPending: 5 + rand.N(40)}
	return topology.Run(ctx, tallying(config, topology.Share{Key: "who", Part: index, Parts: 2}, 1+rand.N(3)))
}
