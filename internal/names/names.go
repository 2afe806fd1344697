// Package names checks agent names and spots typing slips.
package names

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxLength = 64

// Valid reports whether name can be an agent's. The rule keeps it safe as a
// file name and unchanged as a tmux session's, where "." and ":" become "_".
func Valid(name string) bool {
	odd := func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	return name != "" && len(name) <= maxLength && name[0] != '-' && !strings.ContainsFunc(name, odd)
}

// Check explains why name is not Valid.
func Check(name string) error {
	if Valid(name) {
		return nil
	}
	return fmt.Errorf("%.80q is not an agent name; use up to %d letters, digits, _ and -, not starting with -", name, maxLength)
}

// Nearest returns the candidate most like word.
func Nearest(word string, candidates []string) string {
	best, least := "", 0
	for _, c := range candidates {
		d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(c))
		// A word that is only cut short is nearer than its length suggests.
		if strings.HasPrefix(c, word) {
			d = min(d, 2)
		}
		if best == "" || d < least {
			best, least = c, d
		}
	}
	return best
}

// OneSlip reports whether two words differ only in case, in one character, or
// in the order of two neighbours.
func OneSlip(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for i := 1; i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	return levenshtein.ComputeDistance(a, b) <= 1
}

// taken are the first release's commands, and one that is reserved. The list never grows.
var taken = strings.Fields(`attach completion config doctor drain events forget help ls migrate new pin remote repair
	restart resume send service sessions status stop up version wait who`)

// IsTaken reports whether `ca <word>` is never read as an agent's name. A later command gives way to
// an agent of its name.
func IsTaken(word string) bool { return slices.Contains(taken, word) }
