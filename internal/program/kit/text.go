// Package kit is what the programs' packages share: reading command lines, screens and
// transcripts. It knows of no one program.
package kit

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// StartsWith reports whether l begins with any of the marks.
func StartsWith(l string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(l, mark) })
}

// ContainsAny reports whether text has any of the parts.
func ContainsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// OneLine joins a text's words with single spaces.
func OneLine(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// Last returns the last n lines, or all if there are fewer.
func Last(lines []string, n int) []string { return lines[max(len(lines)-n, 0):] }

// LastIndex returns the index of the last line that passes a test, or -1.
func LastIndex(lines []string, wanted func(string) bool) int {
	i := len(lines) - 1
	for i >= 0 && !wanted(lines[i]) {
		i--
	}
	return i
}

// TrimEnd drops the empty lines at the end.
func TrimEnd(lines []string) []string {
	return lines[:1+LastIndex(lines, func(l string) bool { return l != "" })]
}

// Letters is program.Squeeze, and also drops the marks that a screen may add or restyle.
func Letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, text)
}

// Printable makes control characters visible, so that none can end a paste or
// act as a key. Newlines and tabs stay.
func Printable(text string) string {
	const controlPictures = 0x2400
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.TrimPrefix(text, "\ufeff")))
}

// LazyRegexp puts off compiling, which every run of ca would otherwise pay for.
func LazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
