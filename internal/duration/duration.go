// Package duration reads and writes a length of time as people do.
package duration

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Parse also takes days, and a bare number as seconds.
func Parse(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return time.Duration(n) * 24 * time.Hour, nil
		}
	}
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a length of time such as 90s, 10m or 2d")
	}
	return d, nil
}

// Text leaves out the minutes and seconds that are zero.
func Text(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}
