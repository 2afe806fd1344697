package program

import "strings"

// ZeroWidthSpace is a character that takes no room.
const ZeroWidthSpace = "\u200b"

// Squeeze drops white space, which a screen moves about as it wraps text, and
// ca's invisible guard.
func Squeeze(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, ZeroWidthSpace, "")), "")
}

// IsMixedIn reports whether a prompt that was recorded is the input together with other text.
func (in Input) IsMixedIn(recorded string) bool {
	before, after, isWhole := strings.Cut(Squeeze(recorded), Squeeze(in.Head+in.Rest))
	// A program wraps a long paste in tags of its own.
	return isWhole && before+after != "" && !strings.Contains(before+after, "<")
}
