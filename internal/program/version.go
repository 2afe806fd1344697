package program

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Older reports whether both versions are known, and the first is the earlier. A prerelease, such as
// 1.0.60-2, comes before its release.
func Older(version, other string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' || r == '-' }) {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		if len(parts) == 3 {
			parts = append(parts, math.MaxInt)
		}
		return parts
	}
	return version != "" && slices.Compare(numbers(version), numbers(other)) < 0
}
