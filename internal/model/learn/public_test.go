//go:build full

package learn

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// The public data sets are kept beside the repository.
const publicData = "../../../../shared/data"

func readCSV(t *testing.T, name string) [][]string {
	t.Helper()
	file, err := os.Open(filepath.Join(publicData, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return records[1:]
}

// labelled takes the last column for the label, and the others for numbers.
func labelled(t *testing.T, name string) (rows []Row) {
	for _, record := range readCSV(t, name) {
		row := Row{Key: Text("")}
		for _, field := range record {
			number, _ := strconv.ParseFloat(field, 64)
			row.Inputs = append(row.Inputs, Value{number, field, true})
		}
		last := len(record) - 1
		row.Inputs, row.Target = row.Inputs[:last], row.Inputs[last]
		rows = append(rows, row)
	}
	return rows
}

func TestAccuracyOnPublicData(t *testing.T) {
	for _, c := range []struct {
		file     string
		settings Settings
		// published is 0 where there is no figure, and the model must then beat repeating the last label by far.
		published float64
	}{
		{"electricity/electricity.csv", Settings{Algorithm: Tree, GracePeriod: 50, Delta: 1e-3}, 0.8166},
		{"river/segment.csv", Settings{Algorithm: Tree, GracePeriod: 200, Delta: 1e-7}, 0.7761},
		{"river/phishing.csv", Settings{Algorithm: Linear}, 0},
	} {
		rows := labelled(t, c.file)
		c.settings.Textual = make([]bool, len(rows[0].Inputs))
		m := taught(&c.settings, rows)
		score := m.Score(m.History.Total)
		t.Logf("%s, %s: %.2f%%, published %.2f%%, repeating the last label %.2f%%", c.file, c.settings.Algorithm, 100*score.Accuracy, 100*c.published, 100*score.Baseline)
		if score.Accuracy < c.published-0.02 || c.published == 0 && score.Accuracy < score.Baseline+0.3 {
			t.Errorf("%s: %+v", c.file, score)
		}
	}
}

// costOf adds up each row's squared distance from its nearest centre, and returns the mean of each centre's rows.
func costOf(rows, centres [][]float64) (cost float64, means [][]float64) {
	counts := make([]float64, len(centres))
	for range centres {
		means = append(means, make([]float64, len(rows[0])))
	}
	for _, row := range rows {
		nearest, least := 0, math.Inf(1)
		for number, centre := range centres {
			distance := 0.0
			for i := range row {
				distance += (row[i] - centre[i]) * (row[i] - centre[i])
			}
			if distance < least {
				nearest, least = number, distance
			}
		}
		cost, counts[nearest] = cost+least, counts[nearest]+1
		for i := range row {
			means[nearest][i] += (row[i] - means[nearest][i]) / counts[nearest]
		}
	}
	return cost, means
}

func TestClustersComeCloseToBatchLloyd(t *testing.T) {
	const k, starts = 7, 100
	rows := labelled(t, "river/segment.csv")
	width := len(rows[0].Inputs)
	means, variances := make([]float64, width), make([]float64, width)
	for i := range width {
		for _, row := range rows {
			means[i] += row.Inputs[i].Number / float64(len(rows))
		}
		for _, row := range rows {
			variances[i] += square(row.Inputs[i].Number-means[i]) / float64(len(rows))
		}
	}
	standardised := func(value func(int) float64) (x []float64) {
		for i := range width {
			x = append(x, (value(i)-means[i])/math.Sqrt(variances[i]))
		}
		return x
	}
	var all [][]float64
	for _, row := range rows {
		all = append(all, standardised(func(i int) float64 { return row.Inputs[i].Number }))
	}
	random, batch := rand.New(rand.NewPCG(1, 2)), math.Inf(1)
	for range starts {
		var centres [][]float64
		for _, i := range random.Perm(len(all))[:k] {
			centres = append(centres, all[i])
		}
		for last, cost := math.Inf(1), math.MaxFloat64; cost < last; batch = min(batch, cost) {
			last = cost
			cost, centres = costOf(all, centres)
		}
	}
	byClass := slices.Clone(rows)
	slices.SortStableFunc(byClass, func(a, b Row) int { return slices.Compare([]byte(a.Target.Text), []byte(b.Target.Text)) })
	for order, rows := range map[string][]Row{"in the file's order": rows, "sorted by class": byClass} {
		clusters := taught(&Settings{Algorithm: KMeans, K: k, Textual: make([]bool, width)}, rows).learners[""].(*Clusters)
		var centres [][]float64
		for number := range clusters.Len() {
			centre, _ := clusters.Centre(number)
			centres = append(centres, standardised(func(i int) float64 { return centre[i] }))
		}
		cost, _ := costOf(all, centres)
		t.Logf("%s: cost %.0f, which is %.3f times the %.0f of the best of %d runs of Lloyd's algorithm", order, cost, cost/batch, batch, starts)
		if cost > 1.1*batch {
			t.Errorf("%s: the cost is more than 10%% higher", order)
		}
	}
}

// alarms counts the windows that have a flagged row, and the flagged rows that are in none.
type alarms struct{ hits, mistaken int }

func (a *alarms) count(times []string, flagged []bool, windows [][2]string) {
	hit := map[int]bool{}
	// NAB leaves the first 15% of a series, up to 750 rows, for detectors to settle.
	for row := min(len(times)*15/100, 750); row < len(times); row++ {
		at := times[row] + ".000000"
		if window := slices.IndexFunc(windows, func(w [2]string) bool { return w[0] <= at && at <= w[1] }); flagged[row] && window < 0 {
			a.mistaken++
		} else if flagged[row] {
			hit[window] = true
		}
	}
	a.hits += len(hit)
}

func TestAnomaliesBeatThreeSigma(t *testing.T) {
	var labels map[string][][2]string
	encoded, err := os.ReadFile(filepath.Join(publicData, "nab/combined_windows.json"))
	if err != nil || json.Unmarshal(encoded, &labels) != nil {
		t.Fatalf("cannot read the windows: %v", err)
	}
	files, _ := filepath.Glob(filepath.Join(publicData, "nab/*/*.csv"))
	if len(files) != 7 {
		t.Fatalf("found %q", files)
	}
	// The detectors are the defaults, the defaults with a season of a day, and three sigma.
	var totals [3]alarms
	for _, file := range files {
		name, _ := filepath.Rel(filepath.Join(publicData, "nab"), file)
		var models [2]*Model
		for i := range models {
			models[i] = New(&Settings{Algorithm: Anomaly, Textual: []bool{false}, HalfLife: AnomalyHalfLife, Threshold: AnomalyThreshold, Season: time.Duration(i) * 24 * time.Hour})
		}
		var times []string
		var flagged [3][]bool
		var n, total, squares float64
		for _, record := range readCSV(t, "nab/"+name) {
			at, _ := time.Parse(time.DateTime, record[0])
			value, _ := strconv.ParseFloat(record[1], 64)
			row := Row{Key: Text(""), Inputs: []Value{Number(value), Number(float64(at.UnixMicro()))}}
			for i, m := range models {
				flagged[i] = append(flagged[i], m.Predict(row.Key, row.Inputs).Number >= AnomalyThreshold)
				m.Learn(&row)
			}
			times, flagged[2] = append(times, record[0]), append(flagged[2], math.Abs(value-total/n) > 3*math.Sqrt(squares/n-total*total/n/n))
			n, total, squares = n+1, total+value, squares+value*value
		}
		var own [3]alarms
		for i := range own {
			own[i].count(times, flagged[i], labels[name])
			totals[i].count(times, flagged[i], labels[name])
		}
		t.Logf("%s, %d windows: %v", name, len(labels[name]), own)
	}
	t.Logf("in all, hits and false alarms by default, with a season and by three sigma: %v", totals)
	if ours, plain := totals[1], totals[2]; ours.hits <= plain.hits || ours.mistaken >= plain.mistaken {
		t.Errorf("got %+v, and three sigma %+v", ours, plain)
	}
}
