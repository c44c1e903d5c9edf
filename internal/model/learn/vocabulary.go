package learn

import (
	"encoding/json"
	"maps"
	"slices"
)

// vocabulary numbers texts in the order that they came. It is never changed in place, so learners share it.
type vocabulary struct {
	words   []string
	numbers map[string]int
}

// find returns -1 for a value that is missing or new.
func (v vocabulary) find(word Value) int {
	if number, found := v.numbers[word.Text]; found && word.Known {
		return number
	}
	return -1
}

func (v vocabulary) with(word string) vocabulary {
	numbers := map[string]int{word: len(v.words)}
	maps.Copy(numbers, v.numbers)
	return vocabulary{append(slices.Clip(v.words), word), numbers}
}

// admit is find, but adds a new word if there is room, and the vocabulary has fewer than most.
func (v *vocabulary) admit(word Value, most int, room *room) int {
	if word.Known && v.find(word) < 0 && room.take(entryBytes+len(word.Text), len(v.words) < most) {
		*v = v.with(word.Text)
	}
	return v.find(word)
}

func (v vocabulary) MarshalJSON() ([]byte, error) { return json.Marshal(v.words) }

func (v *vocabulary) UnmarshalJSON(encoded []byte) error {
	*v = vocabulary{numbers: map[string]int{}}
	err := json.Unmarshal(encoded, &v.words)
	for number, word := range v.words {
		v.numbers[word] = number
	}
	return err
}
