// Trending-words keeps the heat of each word in a stream of posts. A mention adds 1, and the heat halves every hour.
package main

import (
	"cmp"
	"context"
	"log"
	"math"
	"os"
	"os/signal"
	"time"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/topology"
)

type post struct {
	TS   time.Time `json:"ts"`
	Text string    `json:"text"`
}

type mention struct {
	Word string    `json:"word"`
	TS   time.Time `json:"ts"`
}

// word is both the state of a key and a row of the table words.
type word struct {
	Word     string    `json:"word"`
	Mentions int       `json:"mentions"`
	Heat     float64   `json:"heat"`
	Seen     time.Time `json:"seen"`
}

// warm gives the same heat in whatever order mentions come.
func warm(task *topology.Task[word], m mention) error {
	w := word{Word: m.Word, Seen: m.TS}
	if err := task.State(&w); err != nil {
		return err
	}
	if m.TS.After(w.Seen) {
		w.Heat, w.Seen = w.Heat*cooled(m.TS.Sub(w.Seen)), m.TS
	}
	w.Mentions, w.Heat = w.Mentions+1, w.Heat+cooled(w.Seen.Sub(m.TS))
	task.Emit(w)
	return task.SetState(w)
}

func cooled(age time.Duration) float64 { return math.Exp2(-age.Hours()) }

func run() error {
	db, err := client.New(client.Config{URL: cmp.Or(os.Getenv("FRESHET_SERVER"), "http://127.0.0.1:7070"), Token: os.Getenv("FRESHET_TOKEN")})
	if err != nil {
		return err
	}
	t := topology.New(topology.Config{Name: "trending", Client: db, DeadLetters: "dead_letters"})
	posts := topology.Read[post](t, "posts", topology.Share{})
	mentions := topology.AddBolt(t, "split", 2, topology.Subprocess[post, mention]("python3", "words.py"), posts.Shuffle())
	words := topology.AddBolt(t, "warm", 2, topology.Func(warm), mentions.Fields(func(m mention) string { return m.Word }))
	topology.Write(words, "words")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := topology.Run(ctx, t); ctx.Err() == nil {
		return err
	}
	return nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
