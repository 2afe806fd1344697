package host

import (
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/render"
)

func TestAsleepScreenFitsAnyPane(t *testing.T) {
	const notice = "ca: alpha is asleep; press any key to wake it"
	long := strings.Repeat("wörter 漢字 \x1b]0;title\a\t", 400)
	for columns := 2; columns < 130; columns += 7 {
		for rows := 1; rows < 45; rows += 3 {
			lines := asleepScreen(long, long, notice, columns, rows)
			text := strings.Join(lines, "")
			isWide := func(line string) bool { return render.Clip(line, columns) != line }
			if len(lines) > rows || slices.ContainsFunc(lines, isWide) || strings.Contains(text, "\x1b") || !strings.HasSuffix(text, "t") {
				t.Fatalf("at %dx%d: %q", columns, rows, lines)
			}
		}
	}
	want := []string{"> why?", "", "because", "", notice}
	if got := asleepScreen("why?", "because", notice, 80, 24); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTriesToSleepAreSpacedOut(t *testing.T) {
	start := time.Unix(1e9, 0)
	for after, want := range map[time.Duration][]string{0: nil, 4 * time.Hour: {"4h0m0s", "4h10m0s", "4h20m0s"}, 20 * time.Minute: {"20m0s", "25m0s", "30m0s"}} {
		b := bedtime{after: after, usedAt: start}
		var tries []string
		for idle := time.Duration(0); idle < 5*time.Hour && len(tries) < 3; idle += time.Second {
			if b.isDue(start.Add(idle)) {
				tries = append(tries, idle.String())
			}
		}
		if !slices.Equal(tries, want) {
			t.Errorf("with sleep_after %s: got %v, want %v", after, tries, want)
		}
	}
}
