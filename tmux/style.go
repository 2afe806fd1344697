package tmux

import (
	"regexp"
	"strings"
	"sync"
)

// escapes are what a capture has besides text: styles, links and shifts of character set.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b\\[([0-9;:]*)m|\x1b\\][^\x1b]*\x1b\\\\|[\x0e\x0f]")
})

// unstyle returns a styled capture's text, and the same with spaces for what is faint.
func unstyle(styled string) (text, solid string) {
	var all, visible strings.Builder
	from, faint := 0, false
	write := func(part string) {
		if all.WriteString(part); faint {
			part = strings.Map(blank, part)
		}
		visible.WriteString(part)
	}
	for _, m := range escapes().FindAllStringSubmatchIndex(styled, -1) {
		write(styled[from:m[0]])
		from = m[1]
		if m[2] >= 0 {
			faint = faintAfter(faint, strings.Split(styled[m[2]:m[3]], ";"))
		}
	}
	write(styled[from:])
	return all.String(), visible.String()
}

func blank(r rune) rune {
	if r == '\n' {
		return r
	}
	return ' '
}

func faintAfter(faint bool, codes []string) bool {
	for i := 0; i < len(codes); i++ {
		switch codes[i] {
		case "2":
			faint = true
		case "", "0", "22":
			faint = false
		case "38", "48", "58":
			// A colour follows, as 5;n or 2;r;g;b.
			i += 2
			if i < len(codes) && codes[i-1] == "2" {
				i += 2
			}
		}
	}
	return faint
}
