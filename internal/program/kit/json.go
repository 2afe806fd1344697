package kit

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
)

// Decode skips a field of an unexpected type, and the others still count. Only the
// slower library does that.
func Decode[Event any](line []byte, e *Event) {
	if files.DecodeJSON(line, e) != nil {
		*e = *new(Event)
		_ = json.Unmarshal(line, e)
	}
}

// Members yields those of a JSON object, in their order, which a map would lose.
func Members(object json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		in := json.NewDecoder(bytes.NewReader(object))
		if open, _ := in.Token(); open != json.Delim('{') {
			return
		}
		for in.More() {
			var value json.RawMessage
			token, _ := in.Token()
			if name, isName := token.(string); !isName || in.Decode(&value) != nil || !yield(name, value) {
				return
			}
		}
	}
}

// Plain returns a JSON string's text, and any other value as it is written.
func Plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// Values returns a tool's arguments without their names.
func Values(arguments json.RawMessage) (all []string) {
	if !bytes.HasPrefix(arguments, []byte("{")) {
		return []string{Plain(arguments)}
	}
	for _, value := range Members(arguments) {
		all = append(all, Plain(value))
	}
	return all
}

// QuestionsIn returns the questions in the arguments of a tool that asks the user, or "".
func QuestionsIn(arguments []byte) string {
	var args struct {
		Questions []struct {
			Question string `json:"question"`
		} `json:"questions"`
	}
	Decode(arguments, &args)
	var all []string
	for _, q := range args.Questions {
		all = append(all, q.Question)
	}
	return strings.Join(all, "\n")
}

// ReadCursor returns what a watcher had learnt. A missing or damaged cursor gives the zero value, and so a scan.
func ReadCursor[Learnt any](cursor program.Cursor) (learnt Learnt) {
	if files.DecodeJSON(cursor, &learnt) != nil {
		return *new(Learnt)
	}
	return learnt
}
