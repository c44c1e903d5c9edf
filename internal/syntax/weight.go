package syntax

// What parsing and planning take for a token, at most. An INSERT of plain literals is read here and run in parts.
const tokenBytes, literalTokenBytes = 16 << 10, 1 << 10

// PlanningBytes estimates the memory that a statement takes before it runs, which DuckDB's limit does not cover.
func PlanningBytes(text string) int64 {
	l := lexer{source: text}
	first := l.next()
	// literals counts the tokens of a VALUES list, for as long as they are plain.
	tokens, literals, listing := int64(1), int64(0), false
	for t := l.next(); t.kind != endToken; t = l.next() {
		switch tokens++; {
		case !listing:
			listing = literals == 0 && first.is("INSERT") && t.is("VALUES")
		case t.isInLiteralRow():
			literals++
		case t.is("ON"):
			listing = false
		default:
			first, literals, listing = t, 0, false
		}
	}
	return literals*literalTokenBytes + (tokens-literals)*tokenBytes
}

func (t token) isInLiteralRow() bool {
	switch t.kind {
	case symbolToken:
		return t.text == "(" || t.text == ")" || t.text == "," || t.text == "-" || t.text == "."
	case wordToken:
		return '0' <= t.text[0] && t.text[0] <= '9' || t.is("NULL") || t.is("TRUE") || t.is("FALSE")
	default:
		return t.kind == textToken
	}
}
