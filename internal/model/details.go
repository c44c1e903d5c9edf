package model

import (
	"iter"
	"math"
	"strconv"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// detail is a table of sys that shows what the models of one algorithm, or of all, have learned.
type detail struct {
	name      string
	algorithm learn.Algorithm
	// columns come after model.
	columns string
	list    func(listing)
}

var details = []detail{
	{"model_history", "", "rows:int commit:int committed_at:time" + scoreColumns, listing.history},
	{"model_centres", learn.KMeans, "key cluster:int rows:float feature value:float", listing.centres},
	{"model_nodes", learn.Tree, "key position:int node:int parent:int depth:int condition class share:float rows:float leaf:bool", listing.nodes},
	{"model_weights", learn.Linear, "key feature category weight:float", listing.weights},
	{"model_baselines", learn.Anomaly, "key feature slot:int rows:int level:float spread:float", listing.baselines},
	{"model_anomalies", learn.Anomaly, "key feature value:float expected:float score:float row_id:int commit:int committed_at:time", listing.anomalies},
	{"model_arms", learn.Bandit, "key arm trials:int mean:float low:float high:float chance_best:float", listing.arms},
}

// listing adds one model's rows to such a table.
type listing struct {
	*definition
	learned *learn.Model
	rows    *batch.Batch
	bounds  []plan.Bound
	// canceled says when to stop, since a model may have many keys.
	canceled func() error
}

func (l listing) row() cells { return cells{rows: l.rows}.text(l.Name) }

func (l listing) keyed(key string) cells {
	return l.row().value(learn.Value{Text: key, Known: l.Key != nil})
}

// learnersOf leaves out the keys that the query does not want.
func learnersOf[L learn.Learner](l listing) iter.Seq2[string, L] {
	return func(yield func(string, L) bool) {
		for key, learner := range l.learned.Learners() {
			if mayEqual(l.bounds, "key", key) && (l.canceled() != nil || !yield(key, learner.(L))) {
				return
			}
		}
	}
}

func (l listing) history() {
	for _, point := range l.learned.History.Points {
		l.row().int(point.Learned).int(point.Last.Commit).int(point.Last.Time).score(l.learned.Score(point.Tally))
	}
}

func (l listing) centres() {
	for key, clusters := range learnersOf[*learn.Clusters](l) {
		for number := range clusters.Len() {
			centre, rows := clusters.Centre(number)
			for feature, value := range centre {
				l.keyed(key).int(int64(number)).float(rows).text(l.Inputs[feature].Name).float(value)
			}
		}
	}
}

func (l listing) nodes() {
	for key, tree := range learnersOf[*learn.Hoeffding](l) {
		for position, b := range tree.Branches(&l.Settings) {
			c := l.keyed(key).int(int64(position)).int(int64(b.Number))
			if b.Parent < 0 {
				c = c.value(learn.Value{}).int(0).value(learn.Value{})
			} else {
				c = c.int(int64(b.Parent)).int(int64(b.Depth)).text(l.condition(b))
			}
			c.value(learn.Value{Text: b.Class, Known: b.Rows > 0}).float(b.Share).float(b.Rows).row().Bool(b.IsLeaf)
		}
	}
}

func (l listing) condition(b learn.Branch) string {
	passes, fails, value := " <= ", " > ", strconv.FormatFloat(b.Value.Number, 'g', 6, 64)
	if l.Settings.Textual[b.Feature] {
		passes, fails, value = " = ", " <> ", schema.QuoteText(b.Value.Text)
	}
	if !b.Passes {
		passes = fails
	}
	return syntax.FormatName(l.Inputs[b.Feature].Name) + passes + value
}

func (l listing) weights() {
	for key, regression := range learnersOf[*learn.Regression](l) {
		intercept, weights := regression.Weights()
		l.keyed(key).value(learn.Value{}).value(learn.Value{}).float(intercept)
		for _, weight := range weights {
			l.keyed(key).text(l.Inputs[weight.Feature].Name).value(weight.Category).float(weight.Value)
		}
	}
}

func (l listing) baselines() {
	features := len(l.Settings.Textual)
	for key, detector := range learnersOf[*learn.Detector](l) {
		for i, b := range detector.Baselines {
			c := l.keyed(key).text(l.Inputs[i%features].Name)
			if slot := i/features - 1; slot < 0 {
				c = c.value(learn.Value{})
			} else {
				c = c.int(int64(slot))
			}
			c.int(b.Rows).value(learn.Value{Number: b.Level, Known: b.Ready()}).value(learn.Value{Number: b.Spread(), Known: b.Ready()})
		}
	}
}

func (l listing) anomalies() {
	for _, f := range l.learned.Findings {
		l.keyed(f.Key).text(l.Inputs[f.Feature].Name).float(f.Value).float(f.Expected).float(f.Score).int(f.ID).int(f.Commit).int(f.Time)
	}
}

func (l listing) arms() {
	for key, arms := range learnersOf[*learn.Arms](l) {
		for _, arm := range arms.List() {
			l.keyed(key).text(arm.Name).int(int64(math.Round(arm.Trials))).float(arm.Mean).float(arm.Low).float(arm.High).float(arm.Chance)
		}
	}
}
