package decode

import "slices"

// wantedCSV is how many lines to offer readAlikeRows.
func (p *piece) wantedCSV() int {
	if !p.csv.quick || !p.validUTF8 {
		return 0
	}
	return p.alike.wanted()
}

// readAlikeRows adds a row for each of the first lines whose fields are all bare and plain, and counts those.
func (p *piece) readAlikeRows(text []byte, lines []line) int {
	offered, delimiter := len(lines), p.csv.delimiter
	if slices.Contains(p.sequence, nil) {
		lines = nil
	}
	for position := 0; position < len(p.sequence) && len(lines) > 0; position++ {
		if position > 0 {
			lines = skipDelimiters(text, lines, delimiter)
		}
		lines = p.sequence[position].readFields(text, lines, delimiter)
	}
	alike := 0
	for alike < len(lines) && lines[alike].at == lines[alike].end {
		alike++
	}
	for _, column := range p.csv.absent {
		p.targets[column].values.AppendNulls(alike)
	}
	p.endAlike(offered, alike)
	return alike
}

func skipDelimiters(text []byte, lines []line, delimiter byte) []line {
	for i := range lines {
		if text[lines[i].at] != delimiter {
			return lines[:i]
		}
		lines[i].at++
	}
	return lines
}

func (into *target) readFields(text []byte, lines []line, delimiter byte) []line {
	i := 0
	if into.TakesWords() {
		i = shortIntegers(into.values, text, lines)
	}
	for ; i < len(lines); i++ {
		var length int
		if rest := text[lines[i].at:]; into.isText {
			length = quickText(into.values, rest, delimiter)
		} else {
			length = into.Quick(into.values, rest)
		}
		if lines[i].at += length; length == 0 {
			return lines[:i]
		}
	}
	return lines
}
