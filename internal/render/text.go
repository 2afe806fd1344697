// Package render formats text for terminals.
package render

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"mvdan.cc/sh/v3/syntax"
)

// Lines strips what could move a cursor, retitle a window or reorder text,
// and keeps newlines and tabs.
func Lines(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

var flatten = strings.NewReplacer("\n", " ", "\t", " ", "\u2028", " ", "\u2029", " ")

// Line is Lines for text that must stay on one line.
func Line(text string) string { return flatten.Replace(Lines(text)) }

// Indent puts prefix before every line.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix)
}

// Shell quotes words so that they can be pasted into a shell.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		// Quote is wary of "=", which is harmless after the command's name.
		if plain := strings.ReplaceAll(word, "=", ""); strings.HasPrefix(word, "-") && Shell("x"+plain) == "x"+plain {
			quoted[i] = word
		} else if quoted[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			quoted[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(quoted, " ")
}

// Short abbreviates a session id, and gives "-" for none.
func Short(id string) string {
	if id == "" {
		return "-"
	}
	// An id of version 7 begins with the time, so those of one minute start alike.
	if len(id) > 18 && id[14] == '7' {
		return id[:18]
	}
	return id[:min(len(id), 8)]
}

// Bytes formats a size, and gives "-" for none.
func Bytes[N int64 | uint64](n N) string {
	switch {
	case n == 0:
		return "-"
	case n < 1<<20:
		return fmt.Sprintf("%d KB", (n+1023)>>10)
	case n < 1<<30:
		return fmt.Sprintf("%d MB", n>>20)
	}
	return fmt.Sprintf("%.1f GB", float64(n)/(1<<30))
}

// Age formats the time since t in its largest unit, and gives "-" for none.
func Age(t time.Time) string {
	d := max(time.Since(t), 0)
	switch {
	case t.IsZero():
		return "-"
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Ago is Age as a phrase.
func Ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return Age(t) + " ago"
}

// Count gives a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Tilde shortens a path under the home folder.
func Tilde(path, home string) string {
	if rest, ok := strings.CutPrefix(path, home+"/"); ok && home != "" {
		return "~/" + rest
	}
	return path
}

// Start returns a text's first characters, with an ellipsis if there are more.
func Start(text string, characters int) string {
	text = strings.TrimSpace(text)
	for i := range text {
		if characters--; characters < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// Wrap returns text as clean lines of at most a width, unless that is 0.
func Wrap(text string, width int) []string {
	text = Lines(text)
	if width > 0 {
		text = ansi.Wrap(strings.ReplaceAll(text, "\t", "    "), width, "")
	}
	return strings.Split(text, "\n")
}
