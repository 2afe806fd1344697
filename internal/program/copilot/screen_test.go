package copilot

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"ca/internal/api"
	"ca/internal/program"
)

func capturedScreen(t *testing.T, version, name string) program.Capture {
	return parseCapture(t, captured(t, version, "screens/"+name+".txt"))
}

func parseCapture(t *testing.T, file string) program.Capture {
	var c program.Capture
	header, text, _ := strings.Cut(file, "\n")
	if _, err := fmt.Sscanf(header, "cursor %t %d %d", &c.Cursor, &c.CursorX, &c.CursorY); err != nil {
		t.Fatal(err)
	}
	c.Text = text
	return c
}

func TestCapturedScreens(t *testing.T) {
	type screen = program.Screen
	want := map[string]screen{
		"idle":                  {Box: true},
		"unfocused":             {Box: true},
		"sidebar":               {Box: true},
		"detached-shell":        {Box: true},
		"status-line":           {Box: true},
		"status-line-unfocused": {Box: true},
		"screen-reader":         {Box: true},
		"vim-insert":            {Box: true},
		"vim-normal":            {Box: true, Mode: program.NormalMode},
		"shell-mode":            {Box: true, Mode: program.ShellMode},
		"history-search":        {Box: true, Mode: program.SearchMode, Draft: true},
		"draft":                 {Box: true, Draft: true},
		"draft-like-a-frame":    {Box: true, Draft: true},
		"screen-reader-draft":   {Box: true, Draft: true},
		"stashed":               {Box: true, Stashed: true},
		"stashed-narrow":        {Box: true, Stashed: true},
		"working":               {Box: true, Busy: program.BusyTurn},
		"working-draft":         {Box: true, Busy: program.BusyTurn, Draft: true},
		"subagent":              {Box: true, Busy: program.BusySubagents},
		"background-shell":      {Box: true, Busy: program.BusyShells},
		"trust":                 {Dialog: api.DialogTrust},
		"approval":              {Dialog: api.DialogApproval},
		"question":              {Dialog: api.DialogQuestion},
		"status-line-question":  {Dialog: api.DialogQuestion},
		"plan":                  {Dialog: api.DialogPlan},
		"screen-reader-plan":    {Dialog: api.DialogPlan},
		"session-picker":        {Dialog: api.DialogOther},
		"editor":                {},
	}
	for _, version := range versions {
		paths, _ := filepath.Glob("testdata/" + version + "/screens/*.txt")
		if len(paths) < 20 {
			t.Fatalf("%s has only %d screens", version, len(paths))
		}
		for _, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".txt")
			wanted, known := want[name]
			if version == "1.0.63" && (wanted.Busy == program.BusyTurn || wanted.Busy == program.BusyShells) {
				wanted.Busy = program.BusyTurnOrShells
			}
			if got := Driver("").ParseScreen(capturedScreen(t, version, name)); got != wanted || !known {
				t.Errorf("%s %s: got %+v, want %+v", version, name, got, wanted)
			}
		}
	}
}

// The status line here draws a box of its own, and a dialog may leave the cursor anywhere.
func TestStatusLineIsNeverTheBox(t *testing.T) {
	for _, version := range versions {
		for _, name := range []string{"status-line-question", "screen-reader-plan"} {
			c := capturedScreen(t, version, name)
			for row := range strings.Count(c.Text, "\n") {
				c.Cursor, c.CursorY = false, row
				if got := Driver("").ParseScreen(c); got.Dialog == "" {
					t.Errorf("%s %s, with the cursor hidden in row %d: got %+v", version, name, row, got)
				}
			}
		}
	}
}

func TestNarrowPaneDoesNotMakeAShellATurn(t *testing.T) {
	for footer, want := range map[string]program.Busy{
		" ● Waiting for     ·  esc esc interrupt": program.BusyShells,
		" ● Waiting  esc esc interrupt":           program.BusyTurnOrShells,
		"  esc esc interrupt":                     program.BusyTurnOrShells,
		" ○        esc":                           program.BusyTurnOrShells,
		" ◎ Wo esc esc edit":                      program.BusyTurn,
		" ◎        esc esc edit prompt":           program.BusyTurn,
	} {
		if got := busyOf(footer); got != want {
			t.Errorf("%q: got %q, want %q", footer, got, want)
		}
	}
}

func TestScreensThatAreNotCopilots(t *testing.T) {
	idle := capturedScreen(t, "1.0.102", "idle")
	for name, c := range map[string]program.Capture{
		"blank":                         {},
		"a shell":                       {Text: "shell$ \n", Cursor: true, CursorX: 7},
		"a copy of the frame in a file": {Text: idle.Text, Cursor: true},
	} {
		if got := Driver("").ParseScreen(c); got.Recognised() {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("a│────\nb│❯ x\nc│────\n", true, 4, 1)
	f.Add("╭\n────\n┃\n╹▀", false, 0, 0)
	f.Fuzz(func(t *testing.T, text string, cursor bool, x, y int) {
		got := Driver("").ParseScreen(program.Capture{Text: text, Cursor: cursor, CursorX: x, CursorY: y})
		if got.Box && got.Dialog != "" || !got.Box && got != (program.Screen{Dialog: got.Dialog}) {
			t.Fatalf("got %+v", got)
		}
	})
}
