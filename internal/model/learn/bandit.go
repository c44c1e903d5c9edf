package learn

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Arms is a bandit that chooses by Thompson sampling. While every reward has been 0 or 1, its belief in an arm's mean is
// a beta distribution from a uniform prior. Otherwise it is normal.
type Arms struct {
	Names   vocabulary `json:"names"`
	Rewards []moments  `json:"rewards"`
	All     moments    `json:"all"`
	// Continuous says that some reward was neither 0 nor 1.
	Continuous bool `json:"continuous"`
}

// MostArms bounds those of one key.
const MostArms = 100

func newArms(s *Settings) (Learner, int) {
	a, bytes := &Arms{Rewards: make([]moments, len(s.Arms))}, 128
	for _, name := range s.Arms {
		a.Names, bytes = a.Names.with(name), bytes+entryBytes+len(name)
	}
	return a, bytes
}

func (a *Arms) clone() Learner { return &Arms{a.Names, slices.Clone(a.Rewards), a.All, a.Continuous} }

func (a *Arms) learn(s *Settings, row *Row, room *room) (outcome, bool) {
	arm, reward := a.Names.find(row.Inputs[0]), row.Target.Number
	if arm < 0 && s.Arms == nil {
		if arm = a.Names.admit(row.Inputs[0], MostArms, room); arm >= 0 {
			a.Rewards = append(a.Rewards, moments{})
		}
	}
	if arm < 0 {
		return outcome{}, false
	}
	decay := s.decay()
	for i := 0; i < len(a.Rewards) && decay < 1; i++ {
		a.Rewards[i].Weight, a.Rewards[i].Squares = a.Rewards[i].Weight*decay, a.Rewards[i].Squares*decay
	}
	a.Rewards[arm].add(reward, 1)
	a.All.add(reward, decay)
	a.Continuous = a.Continuous || reward != 0 && reward != 1
	return outcome{Tally: Tally{Rows: 1, Sum: reward}}, true
}

// borrowedTrials is how many trials' worth of the other arms' variance each arm's own is mixed with. Where rewards are
// rare, such as sales, an arm that has had none yet would otherwise seem sure to have none, and never be tried again.
const borrowedTrials = 100

func (a *Arms) beliefs(buffer []belief) []belief {
	if !a.Continuous {
		for _, r := range a.Rewards {
			buffer = append(buffer, newBeta(1+r.Weight*r.Mean, 1+r.Weight*(1-r.Mean)))
		}
		return buffer
	}
	// One made-up trial, with the mean and variance of all rewards, keeps an arm of few trials uncertain.
	overall := a.All.variance()
	if overall <= negligible {
		overall = square(a.All.Mean) + 1
	}
	within := moments{Weight: 1, Squares: overall}
	for _, r := range a.Rewards {
		within.Weight, within.Squares = within.Weight+r.Weight, within.Squares+r.Squares
	}
	for _, r := range a.Rewards {
		trials := r.Weight + 1
		variance := (r.Squares + borrowedTrials*within.variance()) / (r.Weight + borrowedTrials)
		buffer = append(buffer, belief{mean: r.Mean + (a.All.Mean-r.Mean)/trials, spread: math.Sqrt(r.Weight*variance+overall) / trials})
	}
	return buffer
}

// predict goes by the trials alone, since the belief in an arm that has had few is mostly its prior.
func (a *Arms) predict(*Settings, []Value) (best Value) {
	most := math.Inf(-1)
	for arm, r := range a.Rewards {
		if r.Weight > 0 && r.Mean > most {
			best, most = Text(a.Names.words[arm]), r.Mean
		}
	}
	return best
}

func (a *Arms) choose(random *rand.Rand) (best Value) {
	var buffer [MostArms]belief
	most := math.Inf(-1)
	for arm, b := range a.beliefs(buffer[:0]) {
		if drawn := b.draw(random); drawn > most {
			best, most = Text(a.Names.words[arm]), drawn
		}
	}
	return best
}

// Arm is one arm as users see it. Its true mean is from Low to High with a chance of 95%.
type Arm struct {
	Name                            string
	Trials, Mean, Low, High, Chance float64
}

// List has the arms in the order that they came. The mean of one with no trials is NaN.
func (a *Arms) List() []Arm {
	arms, beliefs := make([]Arm, len(a.Rewards)), a.beliefs(nil)
	for i, r := range a.Rewards {
		arms[i] = Arm{Name: a.Names.words[i], Trials: r.Weight, Mean: r.Mean, Low: beliefs[i].quantile(0.025), High: beliefs[i].quantile(0.975)}
		if r.Weight == 0 {
			arms[i].Mean = math.NaN()
		}
	}
	for i, chance := range chancesOfBest(beliefs) {
		arms[i].Chance = chance
	}
	return arms
}
