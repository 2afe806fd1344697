package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

// Every damage is done to one session, since a start is what takes the time.
func TestRepairBringsTheHistoryBack(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.Ask("alpha", "second")
		b.CA("stop", "alpha")
		events, info := b.Session(alphaID)+"/events.jsonl", b.Session(alphaID)+"/workspace.yaml"
		equal(t, "findings in a sound session", kinds(doctor(b, 0, "--deep")), []string{})

		sound := b.Read(events)
		_, headless, _ := strings.Cut(sound, "\n")
		const envelope = `"id":"0b0b0b0b-0000-4000-8000-000000000000","timestamp":"2026-01-01T00:00:00.000Z","parentId":null}` + "\n"
		damaged := strings.Replace(headless, "\n", "\ngarbage\n\x00\x00\x00", 1) +
			`{"type":"user.message","data":{"content":42},` + envelope +
			`{"type":"from.the.future","data":{"text":"a` + "\u2028" + `b"},` + envelope +
			`{"type":"assistant.mess`
		b.Write(events, damaged)
		b.Write(info, "\x00\x00\x00\x00")
		b.Expect(b.Run("ca", "up", "alpha"), 1, "did not start", "ca doctor alpha")
		equal(t, "pin", b.Pin("alpha"), alphaID)
		b.Expect(b.Run("ca", "doctor"), 3, "damaged", "ca repair alpha")

		// 1.0.102 mends some of it on its way to failing.
		b.Write(events, damaged)
		b.Write(info, "\x00\x00\x00\x00")
		contains(t, b.CA("repair", "alpha"), "line 2: not a JSON event: dropped", "NUL bytes", "data.content has the wrong type", "cut short", "no session.start", "workspace.yaml")
		backups, _ := filepath.Glob(b.State("backups/*/events.jsonl"))
		equal(t, "backup", b.Read(backups[0]), damaged)
		contains(t, b.Read(events), "from.the.future")
		contains(t, b.CA("repair", "alpha"), "no damage")
		equal(t, "history", b.Ask("alpha", "[history]"), "history: first | second\n")
	})
}

func TestRefusedSessionIsExplained(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.CA("stop", "alpha")
		if info := b.Session(alphaID) + "/workspace.yaml"; b.Program.Name == "1.0.102" {
			// The screen stays blank, so the words come from the process log.
			b.Write(info, "")
			b.Expect(b.Run("ca", "up", "alpha"), 1, "[ERROR]", "/logs/process-")
			contains(t, b.CA("repair", "alpha"), "workspace.yaml: empty")
		}
		events := b.Session(alphaID) + "/events.jsonl"
		_, headless, _ := strings.Cut(b.Read(events), "\n")
		b.Write(events, headless)
		b.Expect(b.Run("ca", "up", "alpha"), 1, "could not be loaded")
		b.Expect(b.Run("ca", "doctor"), 3, "events.jsonl line 1: no session.start")
		b.Expect(b.Run("ca", "repair", "alpha", "--dry-run"), 0, "nothing was changed")
		equal(t, "the log", b.Read(events), headless)
	})
}
