package main

import (
	"testing"
	"time"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90": "03-10 11:58:30", "1h30m": "03-10 10:30:00", "2D": "03-08 12:00:00", "2026-03-01": "03-01 00:00:00",
		"2026-03-01T01:00:00+01:00": "03-01 00:00:00", "-1h": "", "yesterday": "", "1m1": "",
	} {
		got := ""
		if at, err := parseSince(text, now); err == nil {
			got = at.UTC().Format("01-02 15:04:05")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
