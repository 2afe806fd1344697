package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// A key may be given only once. The decoder ignores capitals, and would take either of two spellings.

func errTwice(first, second toml.Key, firstLine, secondLine int) error {
	spelling := ""
	if !slices.Equal(first, second) {
		spelling = " as " + first.String()
	}
	return fmt.Errorf("line %d: %s is given twice, first on line %d%s; remove one of them", secondLine, second, firstLine, spelling)
}

// plainKey returns the one spelling of a key. The names of agents and variables keep their capitals.
func plainKey(key toml.Key) string {
	plain := slices.Clone(key)
	for i, part := range key {
		isAgent := i == 1 && plain[0] == "agents"
		isVariable := i > 0 && plain[i-1] == "env" && (i == 1 || i == 3)
		if !isAgent && !isVariable {
			plain[i] = strings.ToLower(strings.TrimSpace(part))
		}
	}
	if slices.Equal(plain, toml.Key{"programs", "copilot", "bin"}) {
		return "copilot_bin"
	}
	return plain.String()
}

// checkOnce fails for a key or a table that the text spells in two ways.
func checkOnce(text string, keys []toml.Key) error {
	// first gives, for each key and each table above one, the first key that has spelled it.
	first := map[string]toml.Key{}
	for _, key := range keys {
		// The deepest match says the most.
		for depth := len(key); depth > 0; depth-- {
			plain := plainKey(key[:depth])
			earlier, isSeen := first[plain]
			if !isSeen {
				first[plain] = key
			} else if spelled := earlier[:min(depth, len(earlier))]; !slices.Equal(spelled, key[:depth]) {
				if plain == "copilot_bin" {
					spelled = earlier
				}
				return errTwice(spelled, key[:depth], lineOf(text, earlier), lineOf(text, key))
			}
		}
	}
	return nil
}

// explainRepeat adds the first line to the decoder's error for a key that is spelled alike twice.
// It returns nil for any other error.
func explainRepeat(text string, err error) error {
	repeat, isParseError := errors.AsType[toml.ParseError](err)
	if !isParseError || !strings.Contains(repeat.Message, "already") {
		return nil
	}
	// The decoder may stop at the end of a value of several lines.
	lines := strings.SplitAfter(text, "\n")
	for end := min(repeat.Position.Line, len(lines)) - 1; end > 0 && end > repeat.Position.Line-1000; end-- {
		before := strings.Join(lines[:end], "")
		meta, err := toml.Decode(before, &struct{}{})
		if err != nil {
			continue
		}
		for _, key := range meta.Keys() {
			if strings.Contains(repeat.Message, "'"+key.String()+"'") {
				return errTwice(key, key, lineOf(before, key), end+1)
			}
		}
		break
	}
	return nil
}
